/* The built-in transforms give on the GPU what they give on the CPU. */
#include <stdio.h>

#include "support/twins.h"

/* Moments and resizes are summed in another order on each device. Everything else is exact. */
static const double reordered = 1e-5;

static void play_and_close(twins *t, int rounds, double tolerance)
{
    twins_episodes(t);
    twins_play(t, rounds, tolerance);
    twins_close(t);
}

TEST(widths_around_a_pack_agree)
{
    static const int64_t widths[] = {1, 2, 3, 4, 5, 8, 17, 100, 1031};
    for (size_t i = 0; i < TDC_COUNTOF(widths) * 2; i++) {
        twins t = twins_open("transforms:\n"
                             "  - ObservationNorm: {in_keys: [x], loc: 0.25, scale: 1.5}\n"
                             "  - ClipTransform: {in_keys: [x], low: -4, high: 6}\n"
                             "  - RewardSum\n"
                             "  - StepCounter: {max_steps: 3}\n"
                             "  - InitTracker\n",
                             37, NULL);
        t.special = true;
        twins_input(&t, "x", TDC_F32, TDC_SHAPE(widths[i / 2]), i % 2 ? 3 : 1);
        play_and_close(&t, 2, 0);
    }
}

TEST(frames_of_every_dtype_stack_alike)
{
    for (tdc_dtype dtype = TDC_BOOL; dtype < TDC_DTYPE_COUNT; dtype++) {
        twins t = twins_open("transforms:\n"
                             "  - CatFrames: {N: 3, dim: -1, in_keys: [odd, even, strided]}\n"
                             "  - CatFrames: {N: 1, dim: -1, in_keys: [even]}\n",
                             21, NULL);
        twins_input(&t, "odd", dtype, TDC_SHAPE(2, 7), 1);
        twins_input(&t, "even", dtype, TDC_SHAPE(48), 1);
        twins_input(&t, "strided", dtype, TDC_SHAPE(5), 2);
        twins_input(&t, "untouched", dtype, TDC_SHAPE(32), 1);
        play_and_close(&t, 3, 0);
    }
}

TEST(running_statistics_agree)
{
    static const struct {
        int64_t envs, width;
    } sizes[] = {{1, 3}, {5, 1}, {300, 100}, {2500, 33}, {40, 1500}};
    for (size_t i = 0; i < TDC_COUNTOF(sizes); i++) {
        twins t = twins_open("transforms:\n"
                             "  - DoubleToFloat\n"
                             "  - CatTensors: {in_keys: [a, b], out_key: x}\n"
                             "  - VecNormV2: {in_keys: [x, reward], reduce_batch_dims: true}\n",
                             sizes[i].envs, NULL);
        twins_input(&t, "a", TDC_F64, TDC_SHAPE(sizes[i].width), 1);
        twins_input(&t, "b", TDC_F32, TDC_SHAPE(2), 2);
        play_and_close(&t, 1, reordered);
    }
}

/* Enough small envs for the CPU to pack the scattered ones. */
TEST(statistics_of_each_env_delays_and_noise_agree_exactly)
{
    for (int64_t width = 1; width < 100; width *= 7) {
        twins t =
            twins_open("transforms: [VecNormV2: {in_keys: [x, y], decay: 0.9}, ObservationNoise: "
                       "{in_keys: x, scale: 1}, DelayObservation: {in_keys: [x, y], delay: 2}]",
                       700, NULL);
        twins_input(&t, "x", TDC_F32, TDC_SHAPE(width), 1);
        twins_input(&t, "y", TDC_F64, TDC_SHAPE(3), 2);
        t.special = true;
        play_and_close(&t, 4, 0);
    }
}

TEST(automatic_resets_agree)
{
    static const char *const conventions[] = {"next_step", "same_step"};
    for (size_t i = 0; i < TDC_COUNTOF(conventions); i++) {
        char yaml[200];
        (void)snprintf(
            yaml, sizeof yaml,
            "autoreset: %s\n"
            "transforms: [CatFrames: {N: 3, dim: -1, in_keys: x}, RunningNorm: {in_keys: x},\n"
            "             RewardSum, ReturnNorm, StepCounter: {max_steps: 3}]\n",
            conventions[i]);
        twins t = twins_open(yaml, 37, NULL);
        twins_input(&t, "x", TDC_F32, TDC_SHAPE(5), 1);
        play_and_close(&t, 3, reordered);
    }
}

/* The larger screen's temps do not fit in shared memory. */
TEST(images_agree)
{
    static const int64_t sides[] = {9, 40, 230};
    for (size_t i = 0; i < TDC_COUNTOF(sides); i++) {
        twins t = twins_open("transforms:\n"
                             "  - ToTensorImage\n"
                             "  - GrayScale\n"
                             "  - Resize: {w: 21, h: 30}\n"
                             "  - CatFrames: {N: 4, dim: -3}\n",
                             5, NULL);
        twins_input(&t, "pixels", TDC_U8, TDC_SHAPE(sides[i], sides[i] + 1, 3), 1);
        play_and_close(&t, 2, reordered);
    }
}

TEST(one_large_row_is_shared_between_blocks)
{
    twins t = twins_open("transforms: [ToTensorImage]", 1, NULL);
    twins_input(&t, "pixels", TDC_U8, TDC_SHAPE(2, 101, 99, 3), 1);
    twins_input(&t, "untouched", TDC_F32, TDC_SHAPE(40000), 1);
    play_and_close(&t, 1, 0);
}

TEST(more_than_65535_envs_are_all_processed)
{
    twins t = twins_open("transforms:\n"
                         "  - VecNormV2: {in_keys: [x], reduce_batch_dims: true}\n"
                         "  - StepCounter\n",
                         70001, NULL);
    twins_input(&t, "x", TDC_F32, TDC_SHAPE(3), 1);
    play_and_close(&t, 1, reordered);
}

TEST(no_envs_are_no_work)
{
    twins t = twins_open("transforms: [RewardSum, StepCounter]", 0, NULL);
    twins_input(&t, "x", TDC_F32, TDC_SHAPE(3), 1);
    play_and_close(&t, 1, 0);
}

TEST(two_thousand_keys_fit)
{
    static const char *const chains[] = {"transforms: [DoubleToFloat]",
                                         "transforms: [{CatTensors: {out_key: all}}]"};
    for (size_t c = 0; c < TDC_COUNTOF(chains); c++) {
        twins t = twins_open(chains[c], 3, NULL);
        for (int i = 0; i < 2000; i++) {
            char key[32];
            (void)snprintf(key, sizeof key, "key%d", i);
            twins_input(&t, key, TDC_F64, TDC_SHAPE(1 + i % 3), 1);
        }
        twins_refill(&t);
        ok(tdc_chain_reset(t.cpu.chain, t.cpu.raw, TDC_ALL_ENVS, &err));
        ok(tdc_chain_reset(t.gpu.chain, t.gpu.raw, TDC_ALL_ENVS, &err));
        twins_agree(&t, 0);
        twins_close(&t);
    }
}

RUN_TESTS(CASE(widths_around_a_pack_agree), CASE(frames_of_every_dtype_stack_alike),
          CASE(running_statistics_agree),
          CASE(statistics_of_each_env_delays_and_noise_agree_exactly), CASE(automatic_resets_agree),
          CASE(images_agree), CASE(one_large_row_is_shared_between_blocks),
          CASE(more_than_65535_envs_are_all_processed), CASE(no_envs_are_no_work),
          CASE(two_thousand_keys_fit))
