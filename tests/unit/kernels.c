/* The CPU's kernels against plain loops, on each instruction set that this machine has, at lengths
 * around the vector widths, and with inputs that start at an odd byte and end at an unmapped page.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/cpu/isa.h"
#include "kernels/element.h"
#include "support/check.h"
#include "tdchain/transform.h"

static const int64_t widths[] = {1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65, 100, 1031};
static uint64_t seed = 1;

/* A chain that computes "y" from "x" with `describe`. */
typedef struct bench {
    tdc_chain *chain;
    tdc_dict *raw;
    char *mapping;
    size_t mapped;
    double *x, *y; /* Their values, row after row. */
} bench;

static tdc_value (*describe)(tdc_value x);

static void forward(tdc_graph *graph, const void *params)
{
    (void)params;
    tdc_graph_put(graph, "y", describe(tdc_graph_get(graph, "x").value), TDC_OBSERVATION);
}

static tdc_value number(tdc_value beside, double value)
{
    return tdc_number(tdc_value_graph(beside), value);
}

static double *values_of(const tdc_tensor *tensor)
{
    double *values = calloc((size_t)tensor->numel, sizeof *values);
    tdc_tensor wide;
    ok(tdc_tensor_wrap(&wide, &(tdc_memory){values, TDC_F64, tensor->shape}, &err));
    ok(tdc_tensor_copy(&wide, tensor, &err));
    return values;
}

/* Run on whole numbers below 256, or on eighths with a special value in one place of `special`. */
static bench run(tdc_value (*function)(tdc_value), tdc_dtype dtype, tdc_shape shape,
                 uint64_t special)
{
    bench b = {0};
    size_t size = (size_t)tdc_dtype_size(dtype), count = (size_t)tdc_shape_numel(&shape);
    size_t page = (size_t)getpagesize(), odd = size > 1;
    b.mapped = ((count * size + odd) / page + 2) * page;
    b.mapping = mmap(NULL, b.mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(b.mapping + b.mapped - page, page, PROT_NONE), 0);
    char *data = b.mapping + b.mapped - page - odd - count * size;
    for (size_t i = 0; i < count; i++) {
        double value = (double)random_below(&seed, 256);
        if (tdc_dtype_is_float(dtype)) value = value / 8 - 10;
        if (special && !random_below(&seed, special))
            value = (double[]){NAN, INFINITY, -INFINITY}[random_below(&seed, 3)];
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        bits = tdc_cast_bits(dtype, TDC_F64, bits);
        memcpy(data + i * size, &bits, size);
    }

    static const tdc_transform own = {.name = "Own", .forward = forward};
    tdc_chain_options options = {.transforms = &(const tdc_transform *){&own}, .num_transforms = 1};
    describe = function;
    ok(tdc_chain_parse("transforms: [Own]", &options, &b.chain, &err));
    ok(tdc_dict_create(TDC_SHAPE(shape.dims[0]), &b.raw, &err));
    ok(tdc_dict_wrap(b.raw, "x", &(tdc_memory){data, dtype, shape}, &err));
    ok(tdc_chain_reset(b.chain, b.raw, TDC_ALL_ENVS, &err));
    b.x = values_of(tdc_dict_get(b.raw, "x"));
    b.y = values_of(tdc_dict_get(tdc_chain_output(b.chain), "y"));
    return b;
}

static void finish(bench *b)
{
    tdc_chain_destroy(b->chain);
    tdc_dict_destroy(b->raw);
    munmap(b->mapping, b->mapped);
    free(b->x);
    free(b->y);
}

static void expect_near(double got, double wanted, double tolerance)
{
    if (got == wanted || (isnan(got) && isnan(wanted))) return;
    if (!(isfinite(wanted) && fabs(got - wanted) <= tolerance * (1 + fabs(wanted))))
        fail_msg("got %.17g, wanted %.17g on %s", got, wanted, getenv("TDCHAIN_ISA"));
}

/* ---- Pointwise ---- */

static tdc_value everything(tdc_value x)
{
    tdc_graph *graph = tdc_value_graph(x);
    int64_t width = tdc_value_shape(x).dims[0];
    double *ramp = tdc_graph_alloc(graph, (size_t)width, sizeof *ramp);
    for (int64_t i = 0; i < width; i++) ramp[i] = (double)(i % 7);
    tdc_value shifted = tdc_sub(x, tdc_numbers(graph, &(tdc_array){TDC_SHAPE(width), ramp}));
    tdc_value scaled = tdc_clamp(tdc_mul(shifted, tdc_number(graph, 0.5)), -3, 5);
    tdc_value mirrored = tdc_slice(x, 0, width - 1, width, -1);
    return tdc_where(tdc_binary(TDC_OP_LT, x, mirrored), tdc_max(scaled, mirrored), scaled);
}

TEST(expressions_match_plain_arithmetic)
{
    for (size_t w = 0; w < TDC_COUNTOF(widths); w++)
        for (tdc_dtype dtype = TDC_F16; dtype <= TDC_F64; dtype++) {
            int64_t width = widths[w], rows = (int64_t[]){1, 5, 700}[(w + dtype) % 3];
            bench b = run(everything, dtype, TDC_SHAPE(rows, width), 20);
            for (int64_t i = 0; i < rows * width; i++) {
                double x = b.x[i], mirrored = b.x[i - i % width + width - 1 - i % width];
                double scaled = (x - (double)(i % width % 7)) / 2;
                if (!isnan(scaled)) scaled = fmin(fmax(scaled, -3), 5);
                expect_near(b.y[i], x < mirrored ? fmax(scaled, mirrored) : scaled, 0);
            }
            finish(&b);
        }
}

static tdc_value cast_and_join(tdc_value x)
{
    return tdc_concat((tdc_value[]){tdc_cast(x, TDC_F32), tdc_cast(x, TDC_I16)}, 2, 0);
}

TEST(casts_fill_their_part_of_a_row)
{
    for (size_t w = 0; w < TDC_COUNTOF(widths); w++)
        for (tdc_dtype dtype = TDC_BOOL; dtype < TDC_DTYPE_COUNT; dtype++) {
            int64_t width = widths[w], rows = 3;
            bench b = run(cast_and_join, dtype, TDC_SHAPE(rows, width), 0);
            for (int64_t i = 0; i < rows * width; i++) {
                const double *y = b.y + i / width * 2 * width + i % width;
                expect_near(y[0], b.x[i], 0);
                expect_near(y[width], trunc(b.x[i]), 0);
            }
            finish(&b);
        }
}

static tdc_dtype target;

/* Every eleventh element is made too large for 32 bits. */
static tdc_value stretched_and_cast(tdc_value x)
{
    tdc_value index = tdc_iota(tdc_value_graph(x), tdc_value_shape(x).dims[0]);
    tdc_value kept = tdc_binary(TDC_OP_MOD, tdc_add(index, number(x, 1)), number(x, 11));
    return tdc_cast(tdc_where(kept, x, tdc_mul(x, number(x, -0x1p33))), target);
}

TEST(casts_of_large_and_special_values_match_their_definition)
{
    static const tdc_dtype sources[] = {TDC_I64, TDC_F32, TDC_F64};
    for (size_t w = 0; w < TDC_COUNTOF(widths); w++)
        for (size_t s = 0; s < TDC_COUNTOF(sources); s++)
            for (target = TDC_I64; target <= TDC_F64; target++) {
                bench b = run(stretched_and_cast, sources[s], TDC_SHAPE(3, widths[w]), s ? 40 : 0);
                for (int64_t i = 0; i < 3 * widths[w]; i++) {
                    double x = i % widths[w] % 11 == 10 ? b.x[i] * -0x1p33 : b.x[i];
                    uint64_t bits = tdc_cast_bits(target, TDC_F64, tdc_bits_f64(x));
                    expect_near(b.y[i], tdc_from_bits_f64(tdc_cast_bits(TDC_F64, target, bits)), 0);
                }
                finish(&b);
            }
}

static tdc_value transposed(tdc_value x)
{
    return tdc_cast(tdc_move_dim(x, 1, 0), target);
}

TEST(transposes_move_every_element)
{
    static const tdc_dtype pairs[][2] = {
        {TDC_U8, TDC_U8}, {TDC_U8, TDC_F32}, {TDC_F32, TDC_F32}, {TDC_F64, TDC_F64}};
    for (size_t p = 0; p < TDC_COUNTOF(pairs); p++)
        for (size_t w = 0; w < TDC_COUNTOF(widths); w++)
            for (size_t h = 0; widths[h] <= 17; h++) {
                int64_t lines = widths[w], columns = widths[h];
                target = pairs[p][1];
                bench b = run(transposed, pairs[p][0], TDC_SHAPE(1, lines, columns), 0);
                for (int64_t i = 0; i < lines * columns; i++)
                    expect_near(b.y[i], b.x[i % lines * columns + i / lines], 0);
                finish(&b);
            }
}

static tdc_value negated_by_first(tdc_value x)
{
    tdc_value positive = tdc_binary(TDC_OP_LT, number(x, 0), tdc_slice(x, 0, 0, 1, 1));
    return tdc_where(positive, tdc_mul(x, number(x, -1)), x);
}

TEST(one_condition_chooses_a_whole_row)
{
    for (size_t w = 0; w < TDC_COUNTOF(widths); w++) {
        bench b = run(negated_by_first, TDC_F32, TDC_SHAPE(50, widths[w]), 30);
        for (int64_t i = 0; i < 50 * widths[w]; i++)
            expect_near(b.y[i], b.x[i - i % widths[w]] > 0 ? -b.x[i] : b.x[i], 0);
        finish(&b);
    }
}

/* ---- Reductions and gathers ---- */

static tdc_value summed(tdc_value x)
{
    return tdc_reduce(TDC_OP_ADD, x, 0);
}

TEST(sums_take_each_element_once)
{
    for (size_t w = 0; w < TDC_COUNTOF(widths); w++)
        for (int64_t inner = 1; inner < 30; inner *= 5) {
            bench b = run(summed, TDC_F32, TDC_SHAPE(9, widths[w], inner), 0);
            for (int64_t n = 0; n < 9 * inner; n++) {
                double sum = 0;
                for (int64_t t = 0; t < widths[w]; t++)
                    sum += b.x[(n / inner * widths[w] + t) * inner + n % inner];
                expect_near(b.y[n], sum, 0);
            }
            finish(&b);
        }
}

/* Each env is shifted by its own first element, less 5. */
static tdc_value shifted_by_first(tdc_value x)
{
    tdc_shape shape = tdc_value_shape(x);
    tdc_value first = tdc_slice(tdc_reshape(x, TDC_SHAPE(tdc_shape_numel(&shape))), 0, 0, 1, 1);
    tdc_value by = tdc_binary(TDC_OP_MOD, tdc_cast(first, TDC_I64), number(x, 11));
    return tdc_gather(
        x, 1, tdc_add(tdc_iota(tdc_value_graph(x), shape.dims[1]), tdc_sub(by, number(x, 5))));
}

TEST(gathers_repeat_the_ends_around_a_long_stretch)
{
    for (size_t w = 0; w < TDC_COUNTOF(widths); w++)
        for (int64_t inner = 1; inner <= 4; inner++) {
            int64_t width = widths[w], row = 3 * width * inner;
            bench b = run(shifted_by_first, TDC_U8, TDC_SHAPE(6, 3, width, inner), 0);
            for (int64_t i = 0; i < 6 * row; i++) {
                int64_t place = i / inner % width,
                        from = place + (int64_t)b.x[i - i % row] % 11 - 5;
                expect_near(b.y[i],
                            b.x[i + (tdc_most(0, tdc_least(from, width - 1)) - place) * inner], 0);
            }
            finish(&b);
        }
}

/* ---- Filters ---- */

static struct {
    int dim;
    tdc_taps taps;
    int64_t first[100], count[100];
    double weights[100 * 9];
} filter;

static tdc_value filtered(tdc_value x)
{
    return tdc_filter(x, filter.dim, &filter.taps);
}

static void draw_filter(int dim, int64_t inputs, int64_t outputs)
{
    int64_t most = tdc_least(inputs, 1 + (int64_t)random_below(&seed, 9));
    filter.dim = dim;
    filter.taps = (tdc_taps){outputs, most, filter.first, filter.count, filter.weights};
    for (int64_t o = 0; o < outputs; o++) {
        filter.count[o] = 1 + (int64_t)random_below(&seed, (uint64_t)most);
        filter.first[o] = (int64_t)random_below(&seed, (uint64_t)(inputs - filter.count[o] + 1));
    }
    for (int64_t i = 0; i < outputs * most; i++)
        filter.weights[i] = (double)(1 + random_below(&seed, 8)) / 8;
}

static void check_filter(tdc_dtype dtype, int64_t outer, int64_t inputs, int64_t inner)
{
    const tdc_taps *taps = &filter.taps;
    bench b = run(filtered, dtype, TDC_SHAPE(2, outer, inputs, inner), dtype == TDC_U8 ? 0 : 50);
    for (int64_t n = 0; n < 2 * outer * taps->outputs * inner; n++) {
        int64_t i = n % inner, o = n / inner % taps->outputs, plane = n / inner / taps->outputs;
        double sum = 0;
        for (int64_t t = 0; t < taps->count[o]; t++)
            sum += taps->weights[o * taps->max_count + t] *
                   b.x[(plane * inputs + taps->first[o] + t) * inner + i];
        expect_near(b.y[n], sum, 0);
    }
    finish(&b);
}

TEST(filters_read_only_their_taps)
{
    static const tdc_dtype dtypes[] = {TDC_U8, TDC_F32, TDC_F64};
    for (size_t w = 0; widths[w] <= 100; w++)
        for (size_t d = 0; d < TDC_COUNTOF(dtypes); d++) {
            draw_filter(1, 11, 5);
            check_filter(dtypes[d], 2, 11, widths[w]);
            for (int64_t inputs = 3; inputs < 300; inputs *= 4) {
                draw_filter(1, inputs, widths[w]);
                check_filter(dtypes[d], 19, inputs, 1);
            }
        }
}

static tdc_value mixed_channels(tdc_value x)
{
    return tdc_weighted_sum(tdc_move_dim(x, 1, 0), 0, (const double[]){0.25, 2, -1});
}

TEST(interleaved_bytes_mix_into_one_channel)
{
    for (size_t w = 0; w < TDC_COUNTOF(widths); w++) {
        bench b = run(mixed_channels, TDC_U8, TDC_SHAPE(2, widths[w], 3), 0);
        for (int64_t i = 0; i < 2 * widths[w]; i++)
            expect_near(b.y[i], 0.25 * b.x[3 * i] + 2 * b.x[3 * i + 1] - b.x[3 * i + 2], 0);
        finish(&b);
    }
}

/* ---- Moments ---- */

/* Over the two samples of each env whose first element is not negative, far from zero. */
static tdc_value pooled(tdc_value x)
{
    tdc_graph *graph = tdc_value_graph(x);
    tdc_value first = tdc_slice(tdc_slice(x, 0, 0, 1, 1), 1, 0, 1, 1);
    tdc_moments m = tdc_pool(tdc_add(x, tdc_number(graph, 1e6)),
                             tdc_binary(TDC_OP_LE, tdc_number(graph, 0), first), 1);
    return tdc_concat((tdc_value[]){m.count, m.mean, m.variance, m.skipped}, 4, 0);
}

static void check_column(const bench *b, int64_t rows, int64_t width, int64_t c)
{
    double seen = 0, count = 0, sum = 0, squares = 0;
    for (int64_t sample = 0; sample < 2 * rows; sample++) {
        double x = b->x[sample * width + c];
        if (!(b->x[sample / 2 * 2 * width] >= 0)) continue;
        seen++;
        if (!isfinite(x)) continue;
        count++;
        sum += x;
        squares += x * x;
    }
    double mean = count > 0 ? sum / count : 0;
    expect_near(b->y[c], count, 0);
    expect_near(b->y[width + c], count > 0 ? 1e6 + mean : 0, 1e-14);
    expect_near(b->y[2 * width + c], count > 0 ? squares / count - mean * mean : 0, 1e-9);
    expect_near(b->y[3 * width + c], seen - count, 0);
}

TEST(moments_skip_what_is_not_fed_or_not_finite)
{
    for (size_t w = 0; widths[w] <= 100; w++)
        for (int64_t rows = 1; rows < 1000; rows *= 25) {
            bench b = run(pooled, w % 2 ? TDC_F32 : TDC_F64, TDC_SHAPE(rows, 2, widths[w]), 300);
            for (int64_t c = 0; c < widths[w]; c++) check_column(&b, rows, widths[w], c);
            finish(&b);
        }
}

static tdc_value pooled_whole(tdc_value x)
{
    tdc_moments m = tdc_pool(x, number(x, true), 0);
    return tdc_concat((tdc_value[]){m.count, m.mean}, 2, 0);
}

TEST(few_columns_keep_their_own_moments)
{
    for (int64_t width = 1; width <= 5; width++)
        for (uint64_t special = 0; special <= 500; special += 500) {
            bench b =
                run(pooled_whole, width % 2 ? TDC_F32 : TDC_F64, TDC_SHAPE(1013, width), special);
            for (int64_t c = 0; c < width; c++) {
                double count = 0, sum = 0;
                for (int64_t i = c; i < 1013 * width; i += width)
                    if (isfinite(b.x[i])) count++, sum += b.x[i];
                expect_near(b.y[c], count, 0);
                expect_near(b.y[width + c], sum / count, 1e-14);
            }
            finish(&b);
        }
}

/* ---- History ---- */

static tdc_value remembered(tdc_value x)
{
    return tdc_history(x, tdc_number(tdc_value_graph(x), 0), 4, "x");
}

TEST(history_keeps_frames_of_any_size_in_order)
{
    for (size_t w = 0; w < TDC_COUNTOF(widths); w++) {
        int64_t width = widths[w];
        bench b = run(remembered, TDC_U8, TDC_SHAPE(2, width), 0);
        uint8_t *x = tdc_tensor_u8(tdc_dict_get(b.raw, "x"));
        const uint8_t *y = tdc_tensor_u8(tdc_dict_get(tdc_chain_output(b.chain), "y"));
        for (int step = 1; step < 9; step++) {
            for (int64_t i = 0; i < 2 * width; i++) x[i]++;
            ok(tdc_chain_step(b.chain, b.raw, &err));
            for (int64_t i = 0; i < 8 * width; i++) {
                int64_t age = 3 - i / width % 4, now = x[i / (4 * width) * width + i % width];
                assert_int_equal(y[i], age > step ? 0 : (uint8_t)(now - age));
            }
        }
        finish(&b);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(expressions_match_plain_arithmetic),
        CASE(casts_fill_their_part_of_a_row),
        CASE(casts_of_large_and_special_values_match_their_definition),
        CASE(transposes_move_every_element),
        CASE(one_condition_chooses_a_whole_row),
        CASE(sums_take_each_element_once),
        CASE(gathers_repeat_the_ends_around_a_long_stretch),
        CASE(filters_read_only_their_taps),
        CASE(interleaved_bytes_mix_into_one_channel),
        CASE(moments_skip_what_is_not_fed_or_not_finite),
        CASE(few_columns_keep_their_own_moments),
        CASE(history_keeps_frames_of_any_size_in_order),
    };
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    int failed = 0;
    for (size_t i = 0; i < TDC_COUNTOF(names); i++) {
        tdc_isa isa;
        setenv("TDCHAIN_ISA", names[i], 1);
        if (tdc_isa_choose(&isa, &err) == TDC_OK)
            failed += cmocka_run_group_tests_name(names[i], tests, NULL, NULL);
        else
            print_message("Skipped: %s\n", err.message);
    }
    return failed;
}
