#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

tdc_error err;
size_t accepted;

/* A short text may rightly ask for gigabytes, so the linker sends allocations through a cap. */
enum { MAX_ALLOCATION_BYTES = 4 << 20 };

#define CAP(name, parameters, arguments, bytes)                                                    \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return (bytes) > MAX_ALLOCATION_BYTES ? NULL : __real_##name arguments;                    \
    }

/* NOLINTBEGIN(bugprone-reserved-identifier) */
CAP(malloc, (size_t size), (size), size)
CAP(calloc, (size_t count, size_t size), (count, size), (double)(count) * (double)(size))
CAP(realloc, (void *old, size_t size), (old, size), size)
CAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
/* NOLINTEND(bugprone-reserved-identifier) */

void require(bool condition, const char *what)
{
    if (condition) return;
    fprintf(stderr, "Not true: %s. The last error: %s\n", what, err.message);
    abort();
}

bool succeeds(tdc_status status)
{
    REQUIRE(status == TDC_OK || (err.status == status && err.message[0]));
    err.status = TDC_OK;
    return status == TDC_OK;
}

const char *as_file(const uint8_t *data, size_t size)
{
    static int file = -1;
    static char path[32];
    if (file < 0) file = memfd_create("input", 0);
    REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

tdc_dict *simulator_keys(void)
{
    const struct {
        const char *key;
        tdc_dtype dtype;
        tdc_shape shape;
    } keys[] = {
        {"observation", TDC_F32, TDC_SHAPE(3, 4)},  {"pixels", TDC_U8, TDC_SHAPE(3, 6, 5, 3)},
        {"reward", TDC_F32, TDC_SHAPE(3, 1)},       {"action", TDC_F32, TDC_SHAPE(3, 2)},
        {"terminated", TDC_BOOL, TDC_SHAPE(3, 1)},  {"truncated", TDC_BOOL, TDC_SHAPE(3, 1)},
        {"obs.position", TDC_F64, TDC_SHAPE(3, 3)}, {"obs.velocity", TDC_F16, TDC_SHAPE(3, 2, 3)},
        {"lives", TDC_I64, TDC_SHAPE(3)},           {"nothing", TDC_F32, TDC_SHAPE(3, 0)},
    };
    double numbers[3 * 6 * 5 * 3];
    for (size_t i = 0; i < TDC_COUNTOF(numbers); i++) numbers[i] = (double)(i * 7 % 11) / 2;
    tdc_dict *raw;
    REQUIRE(succeeds(tdc_dict_create(TDC_SHAPE(3), &raw, &err)));
    for (size_t i = 0; i < TDC_COUNTOF(keys); i++) {
        tdc_tensor from;
        REQUIRE(succeeds(
            tdc_dict_zeros(raw, keys[i].key, keys[i].dtype, keys[i].shape, (tdc_device){0}, &err)));
        REQUIRE(
            succeeds(tdc_tensor_wrap(&from, &(tdc_memory){numbers, TDC_F64, keys[i].shape}, &err)));
        REQUIRE(succeeds(tdc_tensor_copy(tdc_dict_get(raw, keys[i].key), &from, &err)));
    }
    return raw;
}

tdc_chain *stateful_chain(const tdc_dict *raw)
{
    static const char yaml[] = "transforms:\n"
                               "  - RunningNorm: {in_keys: observation}\n"
                               "  - VecNormV2: {in_keys: obs.position}\n"
                               "  - CatFrames: {in_keys: observation, N: 3, dim: -1}\n"
                               "  - Assign: {key: reward, value: reward - sum(action)}\n"
                               "  - RewardSum\n"
                               "  - StepCounter: {max_steps: 2}\n";
    tdc_chain *chain;
    REQUIRE(succeeds(tdc_chain_parse(yaml, NULL, &chain, &err)));
    REQUIRE(succeeds(tdc_chain_bind(chain, raw, &err)));
    return chain;
}

void start(tdc_chain *chain, tdc_dict *raw)
{
    succeeds(tdc_chain_reset(chain, raw, TDC_ALL_ENVS, &err));
}

void play(tdc_chain *chain, tdc_dict *raw)
{
    accepted++;
    for (int step = 0; step < 2; step++) {
        succeeds(tdc_chain_inverse(chain, tdc_chain_actions(chain), raw, TDC_ALL_ENVS, &err));
        succeeds(tdc_chain_step(chain, raw, &err));
        succeeds(tdc_chain_reset(chain, raw, tdc_chain_ended(chain), &err));
    }
}

void describe(const tdc_chain *chain)
{
    char *text = NULL;
    succeeds(tdc_chain_explain(chain, &text, &err));
    free(text);
    for (tdc_spec_side side = TDC_INPUT_SPEC; side <= TDC_ACTION_SPEC; side++) {
        tdc_spec *spec;
        succeeds(tdc_chain_spec(chain, side, &spec, &err));
        tdc_spec_destroy(spec);
    }
}
