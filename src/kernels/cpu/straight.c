/* Straight passes. Where each stage takes the whole batch in one tile, no address depends on a
 * block, and a pass on all rows is a flat list of calls. */
#include "kernels/cpu/executable.h"

static void append_calls(tdc_cpu_executable *exe, const tdc_sized_call *calls, tdc_range range)
{
    for (int32_t i = range.first; i < range.end; i++)
        (void)TDC_PUSH(&exe->arena, exe->straight, calls[i]);
}

/* Have `call` fetch the first input that the group `index` streams, if it has one. */
static void aim_at(const tdc_cpu_executable *exe, tdc_sized_call *call, int32_t index)
{
    tdc_range streams = exe->groups[index].streams;
    if (streams.first == streams.end) return;
    const tdc_stream *stream = &exe->streams.items[streams.first];
    call->ahead = exe->tilings[exe->program->groups[index].first_stage].addresses.first;
    while (exe->addresses.items[call->ahead].base != stream->base) call->ahead++;
    call->ahead_bytes = (int32_t)(stream->row_bytes * exe->program->rows);
}

/* How many calls back the maker of a value is looked for. */
enum { REACH = 8 };

static bool same_base(const tdc_cpu_executable *exe, int32_t a, int32_t b)
{
    return exe->addresses.items[a].base == exe->addresses.items[b].base;
}

static bool touches(const tdc_cpu_executable *exe, const tdc_call *call, int32_t address)
{
    bool any = same_base(exe, call->to, address) || same_base(exe, call->also, address);
    for (size_t i = 0; i < TDC_COUNTOF(call->from); i++)
        any |= same_base(exe, call->from[i], address);
    return any;
}

/* On one element a call is all overhead. So the call that made it, from `first` on, takes over its
 * `copy` if it can. Returns whether it has. */
static bool absorb(tdc_cpu_executable *exe, int32_t first, const tdc_call *copy)
{
    const int32_t source = copy->from[0], end = exe->straight.count;
    for (int32_t i = end - 1; i >= first && i >= end - REACH; i--) {
        tdc_call *call = &exe->straight.items[i].call;
        if (!call->bytes || (call->also != call->to && same_base(exe, call->also, source)))
            return false;
        if (same_base(exe, call->to, source)) {
            bool made =
                call->also == call->to && call->bytes == copy->bytes &&
                exe->addresses.items[call->to].offset == exe->addresses.items[source].offset;
            if (made) call->also = copy->to;
            return made;
        }
        if (touches(exe, call, copy->to)) return false;
    }
    return false;
}

static bool append_group(tdc_cpu_executable *exe, int32_t index, int64_t rows)
{
    const tdc_group *group = &exe->program->groups[index];
    const tdc_tiling *first = &exe->tilings[group->first_stage];
    const int32_t start = exe->straight.count;
    for (const tdc_tiling *t = first; t < first + group->num_stages; t++) {
        if (tdc_shape_numel(&t->grid) > 1 || t->max_rows < rows) return false;
        for (int32_t i = t->calls.first; i < t->calls.end; i++) {
            const tdc_call *call = &exe->calls.items[i];
            if (call->copies && absorb(exe, start, call)) continue;
            (void)TDC_PUSH(&exe->arena, exe->straight,
                           (tdc_sized_call){*call, t->max_lines, t->max_width});
        }
    }
    return !exe->arena.failed;
}

bool tdc_compile_straight(tdc_cpu_executable *exe, int32_t index)
{
    const tdc_pass *pass = &exe->program->passes[index];
    tdc_cpu_pass *own = &exe->passes[index];
    int64_t rows = pass->shared ? 1 : exe->program->rows;
    if (rows == 0 || own->takes_batch || (own->span_rows && rows > own->span_rows) ||
        tdc_cpu_tasks(exe, own, rows) > 1)
        return false;
    int32_t start = exe->straight.count, end = pass->first_group + pass->num_groups;
    append_calls(exe, exe->before.items, own->before);
    for (int32_t g = pass->first_group; g < end; g++) {
        int32_t first = exe->straight.count;
        if (!append_group(exe, g, rows)) {
            exe->straight.count = start;
            return false;
        }
        if (g + 1 < end) aim_at(exe, &exe->straight.items[first], g + 1);
    }
    append_calls(exe, exe->after.items, own->after);
    own->straight = (tdc_range){start, exe->straight.count};
    return true;
}
