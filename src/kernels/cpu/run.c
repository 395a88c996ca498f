/* Running an executable: passes are cut into tasks, tasks into blocks, and blocks into tiles. */
#include <string.h>
#include <time.h>

#include "base/math.h"
#include "kernels/cpu/packing.h"
#include "kernels/strides.h"

/* Below this much memory traffic, handing work to a thread costs more than it saves. */
enum { LEAST_TASK_BYTES = 1 << 20 };

/* A run of so many rows goes where it lies, and so few rows are not worth packing. */
enum { LONG_RUN = 16, FEW_ROWS = 3 };

/* One pass on `count` rows: those in `chosen`, or the first ones if that is NULL. */
typedef struct job {
    const tdc_cpu_executable *exe;
    int32_t pass;
    const int64_t *chosen;
    int64_t count, task_rows;
} job;

typedef struct rows_at {
    int64_t first, count;
} rows_at;

/* Consecutive rows, as one task takes them through a group. */
typedef struct block {
    rows_at rows;
    int64_t task, span;
    const tdc_address *addresses;
    char **at;
    tdc_ahead *ahead;
} block;

static inline tdc_ahead *ahead_of(const tdc_cpu_executable *exe, int64_t task)
{
    return (tdc_ahead *)(exe->scratch + task * exe->scratch_bytes);
}

static inline void locate(const tdc_cpu_executable *exe, const tdc_tiling *t, const block *b,
                          int64_t row)
{
    const tdc_address *addresses = b->addresses;
    char *const *bases = exe->bases.items;
    for (int32_t i = t->addresses.first; i < t->addresses.end; i++) {
        const tdc_address *a = &addresses[i];
        b->at[i] = bases[a->base] + (a->offset + b->task * a->per_task +
                                     b->rows.first * a->per_first + row * a->per_row);
    }
}

static inline void call_all(const tdc_cpu_executable *exe, const tdc_tiling *t, const block *b,
                            int64_t lines, int64_t width)
{
    const tdc_call *end = exe->calls.items + t->calls.end;
    for (const tdc_call *call = exe->calls.items + t->calls.first; call < end; call++)
        call->kernel(call, b->at, lines, width, b->ahead);
}

static inline int64_t lines_from(const tdc_tiling *t, const block *b, int64_t row)
{
    return tdc_least(t->max_lines, (b->rows.count - row) * t->lines_per_row);
}

static void run_grid(const tdc_cpu_executable *exe, const tdc_tiling *t, const block *b,
                     int64_t row)
{
    int rank = t->grid.rank, dim = t->lines_dim;
    int64_t index[TDC_MAX_RANK] = {0};
    do {
        locate(exe, t, b, row);
        for (int32_t i = t->addresses.first; i < t->addresses.end; i++) {
            const int64_t *per_tile = exe->addresses.items[i].per_tile;
            if (per_tile) b->at[i] += tdc_index_offset(index, per_tile, rank);
        }
        int64_t lines = dim < 0 ? lines_from(t, b, row)
                                : tdc_least(t->max_lines, t->lines - index[dim] * t->max_lines);
        call_all(exe, t, b, lines,
                 tdc_least(t->max_width, t->width - index[rank - 1] * t->max_width));
    } while (tdc_index_next(index, t->grid.dims, rank));
}

static inline void run_stage(const tdc_cpu_executable *exe, const tdc_tiling *t, const block *b)
{
    for (int64_t row = 0; row < b->rows.count; row += t->max_rows) {
        if (t->grid.rank) {
            run_grid(exe, t, b, row);
            continue;
        }
        locate(exe, t, b, row);
        b->at[t->addresses.first] += b->span * t->span_bytes;
        call_all(exe, t, b, lines_from(t, b, row), t->width);
    }
}

static int64_t now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (int64_t)t.tv_sec * 1000000000 + t.tv_nsec;
}

static void charge(const tdc_cpu_executable *exe, const tdc_tiling *t, int64_t since_ns)
{
    __atomic_add_fetch(&exe->program->stages[t - exe->tilings].total_ns, now_ns() - since_ns,
                       __ATOMIC_RELAXED);
}

/* The block of a group that starts at `place` among the job's rows. */
static inline rows_at next_rows(const job *j, int32_t group, int64_t place, int64_t end)
{
    int64_t most = tdc_least(j->exe->groups[group].block_rows, end - place), count = 1;
    if (!j->chosen) return (rows_at){place, most};
    while (count < most && j->chosen[place + count] == j->chosen[place] + count) count++;
    return (rows_at){j->chosen[place], count};
}

static inline void aim_ahead(const tdc_cpu_executable *exe, tdc_ahead *ahead, int32_t group,
                             rows_at rows)
{
    tdc_range streams = exe->groups[group].streams;
    ahead->count = 0;
    for (int32_t i = streams.end; i-- > streams.first;) {
        const tdc_stream *s = &exe->streams.items[i];
        const char *start = exe->bases.items[s->base] + rows.first * s->row_bytes;
        ahead->stretches[ahead->count++] = (tdc_stretch){start, start + rows.count * s->row_bytes};
    }
}

static inline void run_block(const tdc_cpu_executable *exe, int32_t g, const block *b)
{
    const tdc_group *group = &exe->program->groups[g];
    const tdc_tiling *first = exe->tilings + group->first_stage;
    for (const tdc_tiling *t = first; t < first + group->num_stages; t++) {
        int64_t start = exe->timed ? now_ns() : 0;
        run_stage(exe, t, b);
        if (exe->timed) charge(exe, t, start);
    }
}

/* Take up to `count` of the listed rows through a group as one block, and return how many. */
static int64_t run_packed(const tdc_cpu_executable *exe, int32_t g, block b, const int64_t *rows,
                          int64_t count)
{
    const tdc_cpu_group *group = &exe->groups[g];
    b.rows = (rows_at){0, tdc_least(count, group->packed_rows)};
    b.addresses = exe->packed_addresses;
    b.ahead->count = 0;
    tdc_pack(exe, group, (char *)b.ahead, rows, b.rows.count);
    run_block(exe, g, &b);
    tdc_unpack(exe, group, (char *)b.ahead, rows, b.rows.count);
    return b.rows.count;
}

/* Take the places `begin` to `end` among the job's rows through one group. */
static void run_group(const job *j, block *b, int32_t g, int64_t begin, int64_t end)
{
    const tdc_cpu_executable *exe = j->exe;
    const tdc_group *group = &exe->program->groups[g];
    const tdc_tiling *first = exe->tilings + group->first_stage;
    if (j->chosen && group->num_stages == 1 && first->copy_bytes) {
        int64_t start = exe->timed ? now_ns() : 0;
        tdc_copy_rows(exe, first, j->chosen + begin, end - begin);
        if (exe->timed) charge(exe, first, start);
        return;
    }
    const tdc_pass *pass = &exe->program->passes[j->pass];
    int64_t span_rows = exe->groups[g].has_moments ? exe->passes[j->pass].span_rows : end;
    bool packs = j->chosen && exe->groups[g].packed_rows;
    b->span = begin / span_rows;
    for (int64_t place = begin; place < end; b->span += place == (b->span + 1) * span_rows) {
        int64_t stop = tdc_least(end, (b->span + 1) * span_rows);
        b->rows = next_rows(j, g, place, stop);
        if (packs && b->rows.count < LONG_RUN && stop - place > FEW_ROWS) {
            place += run_packed(exe, g, *b, j->chosen + place, stop - place);
            continue;
        }
        place += b->rows.count;
        if (place < end)
            aim_ahead(exe, b->ahead, g, next_rows(j, g, place, end));
        else if (g + 1 < pass->first_group + pass->num_groups)
            aim_ahead(exe, b->ahead, g + 1, next_rows(j, g + 1, begin, end));
        run_block(exe, g, b);
    }
}

static void run_task(void *context, int task)
{
    const job *j = context;
    const tdc_cpu_executable *exe = j->exe;
    const tdc_pass *pass = &exe->program->passes[j->pass];
    block b = {.task = task,
               .addresses = exe->addresses.items,
               .at = exe->at + task * exe->at_stride,
               .ahead = ahead_of(exe, task)};
    int64_t begin = task * j->task_rows, end = tdc_least(begin + j->task_rows, j->count);
    for (int32_t g = pass->first_group; g < pass->first_group + pass->num_groups; g++)
        run_group(j, &b, g, begin, end);
    b.ahead->count = 0;
}

int tdc_cpu_tasks(const tdc_cpu_executable *exe, const tdc_cpu_pass *pass, int64_t rows)
{
    int64_t worthwhile = tdc_least(rows, rows * pass->row_bytes / LEAST_TASK_BYTES);
    return (int)tdc_most(1, tdc_least(exe->engine->threads, worthwhile));
}

static void run_pass(job *j)
{
    const tdc_cpu_executable *exe = j->exe;
    const tdc_cpu_pass *pass = &exe->passes[j->pass];
    for (int32_t i = pass->before.first; i < pass->before.end; i++) {
        const tdc_sized_call *s = &exe->before.items[i];
        s->call.kernel(&s->call, exe->fixed, s->lines, s->width, ahead_of(exe, 0));
    }
    int tasks = tdc_cpu_tasks(exe, pass, j->count);
    j->task_rows = j->count;
    if (tasks > 1) {
        j->task_rows = tdc_round_up(tdc_ceil_div(j->count, tasks), tdc_most(pass->span_rows, 1));
        exe->engine->parallel_for(exe->engine->parallel_context,
                                  (int)tdc_ceil_div(j->count, j->task_rows), run_task, j);
    } else {
        run_task(j, 0);
    }
    for (int32_t i = pass->after.first; i < pass->after.end; i++) {
        const tdc_call *call = &exe->after.items[i].call;
        call->kernel(call, exe->fixed, tdc_ceil_div(j->count, pass->span_rows), 1,
                     ahead_of(exe, 0));
    }
}

static tdc_status run_batches(const tdc_cpu_executable *exe, const tdc_pass *pass,
                              const uint8_t *mask, tdc_error *err)
{
    for (int32_t g = pass->first_group; g < pass->first_group + pass->num_groups; g++) {
        int32_t stage = exe->program->groups[g].first_stage;
        int64_t start = exe->timed ? now_ns() : 0;
        TDC_TRY(tdc_cpu_run_batch(exe, &exe->program->stages[stage], mask, err));
        if (exe->timed) charge(exe, &exe->tilings[stage], start);
    }
    return TDC_OK;
}

static inline void run_straight(const tdc_cpu_executable *exe, const tdc_sized_call *s,
                                const tdc_sized_call *end)
{
    char *const *at = exe->fixed;
    tdc_ahead *ahead = ahead_of(exe, 0);
    for (; s < end; s++) {
        if (__builtin_expect(s->ahead_bytes, 0))
            ahead->stretches[(ahead->count = 1) - 1] =
                (tdc_stretch){at[s->ahead], at[s->ahead] + s->ahead_bytes};
        s->call.kernel(&s->call, at, s->lines, s->width, ahead);
    }
    ahead->count = 0;
}

static inline void fix_inputs(tdc_cpu_executable *exe, const tdc_leaf *inputs)
{
    char **at = exe->fixed;
    TDC_EACH (input, exe->inputs)
        at[input->address] = (char *)inputs[input->input].tensor->data + input->offset;
}

static tdc_status run_passes(tdc_cpu_executable *exe, const tdc_leaf *inputs, const uint8_t *mask,
                             int64_t count, tdc_error *err)
{
    fix_inputs(exe, inputs);
    TDC_EACH (input, exe->inputs)
        exe->bases.items[input->base] = exe->fixed[input->address] - input->offset;
    for (int32_t p = 0; p < exe->program->num_passes; p++) {
        bool shared = exe->program->passes[p].shared;
        const int64_t *chosen = mask && !shared ? exe->chosen : NULL;
        tdc_range calls = exe->passes[p].straight;
        if (calls.first < calls.end && !chosen && !exe->timed)
            run_straight(exe, exe->straight.items + calls.first, exe->straight.items + calls.end);
        else
            run_pass(&(job){exe, p, chosen, shared ? 1 : count});
        if (exe->passes[p].takes_batch)
            TDC_TRY(run_batches(exe, &exe->program->passes[p], mask, err));
    }
    return TDC_OK;
}

/* A bit for each of eight bytes that is not zero. */
static inline uint64_t set_bytes(const uint8_t *mask)
{
    const uint64_t low = 0x7f7f7f7f7f7f7f7fU;
    uint64_t eight;
    memcpy(&eight, mask, sizeof eight);
    return ((((eight & low) + low) | eight) & ~low) * 0x0002040810204081U >> 56;
}

static inline int64_t list_rows(const uint8_t *mask, int64_t rows, int64_t *chosen)
{
    int64_t count = 0, row = 0;
    for (; row + 64 <= rows; row += 64) {
        uint64_t words[8], any = 0, bits = 0;
        memcpy(words, mask + row, sizeof words);
        for (int i = 0; i < 8; i++) any |= words[i];
        for (int i = 0; any && i < 64; i += 8) bits |= set_bytes(mask + row + i) << i;
        for (; bits; bits &= bits - 1) chosen[count++] = row + __builtin_ctzll(bits);
    }
    for (; row < rows; row++) {
        chosen[count] = row;
        count += mask[row] != 0;
    }
    return count;
}

__attribute__((noinline)) static tdc_status
run_rows(tdc_cpu_executable *exe, const tdc_leaf *inputs, const uint8_t *mask, tdc_error *err)
{
    int64_t rows = exe->program->rows, count = mask ? list_rows(mask, rows, exe->chosen) : rows;
    return count ? run_passes(exe, inputs, count < rows ? mask : NULL, count, err) : TDC_OK;
}

__attribute__((noinline)) static tdc_status run_all_straight(tdc_cpu_executable *exe,
                                                             const tdc_leaf *inputs)
{
    fix_inputs(exe, inputs);
    run_straight(exe, exe->straight.items, exe->straight.items + exe->straight.count);
    return TDC_OK;
}

/* A step of one env takes tens of nanoseconds, so this only chooses, and needs no frame. */
tdc_status tdc_cpu_run(tdc_executable *executable, const tdc_leaf *inputs, const uint8_t *mask,
                       tdc_error *err)
{
    tdc_cpu_executable *exe = (tdc_cpu_executable *)executable;
    if (mask && exe->program->rows == 1) {
        if (!*mask) return TDC_OK;
        mask = NULL;
    }
    return !mask && exe->goes_straight ? run_all_straight(exe, inputs)
                                       : run_rows(exe, inputs, mask, err);
}
