#include "kernels/cpu/packing.h"

#include "base/math.h"

enum {
    CALL_BYTES = 192,           /* Packing so many bytes costs about what a call does. */
    MOST_PACK_BYTES = 32 << 10, /* Of a block. */
    LEAST_PACK_ROWS = 8,
};

/* ---- Compiling ---- */

static tdc_packed *find_packed(const tdc_cpu_executable *exe, tdc_range range, int32_t base)
{
    for (int32_t i = range.first; i < range.end; i++)
        if (exe->packed.items[i].base == base) return &exe->packed.items[i];
    return NULL;
}

/* At least so much of a row does the result of a stage cover. */
static int64_t bytes_written(const tdc_stage *stage, const tdc_access *to)
{
    int64_t size = tdc_dtype_size(to->dtype);
    switch (stage->kind) {
    case TDC_MAP: return tdc_shape_numel(&stage->map.shape) * size;
    case TDC_HISTORY: return tdc_history_shown(&stage->history) * stage->history.frame_bytes;
    case TDC_STANDARDISE: return stage->standardise.elements * size;
    default: return 0;
    }
}

/* Note the buffers of one stage, last the one for its result. Returns whether all can be packed.
 * `spacing` sums their strides. */
static bool add_buffers(tdc_cpu_executable *exe, tdc_cpu_group *group, tdc_stage *stage,
                        int64_t *spacing)
{
    tdc_touch touches[TDC_MAX_OPERANDS];
    for (int t = tdc_stage_touches(stage, touches); t-- > 0;) {
        const tdc_access *access = touches[t].access;
        const tdc_buffer *buffer = &exe->program->buffers[access->buffer];
        if (buffer->shared || buffer->local) continue;
        if (!buffer->dense || access->row_stride < buffer->row_bytes) return false;
        if (!find_packed(exe, group->packed, access->buffer)) {
            *spacing += access->row_stride;
            if (*spacing > MOST_PACK_BYTES / LEAST_PACK_ROWS) return false;
            tdc_packed fresh = {access->buffer, buffer->row_bytes, access->row_stride};
            if (TDC_PUSH(&exe->arena, exe->packed, fresh) < 0) return false;
            group->packed.end++;
        }
        tdc_packed *p = find_packed(exe, group->packed, access->buffer);
        p->returns |= touches[t].writes;
        if (t == 0)
            p->made += bytes_written(stage, access);
        else
            p->brought |= p->made < p->bytes;
    }
    return true;
}

/* How many rows to pack at once, or 0. */
static int64_t choose_rows(tdc_cpu_executable *exe, int32_t index)
{
    const tdc_group *stages = &exe->program->groups[index];
    tdc_cpu_group *group = &exe->groups[index];
    int64_t calls = 0, bytes = 0, spacing = 0;
    for (int32_t s = stages->first_stage; s < stages->first_stage + stages->num_stages; s++) {
        const tdc_tiling *t = &exe->tilings[s];
        if (t->max_rows > 1) calls += t->calls.end - t->calls.first;
    }
    for (int32_t s = 0; s < stages->num_stages; s++)
        if (!calls ||
            !add_buffers(exe, group, &exe->program->stages[stages->first_stage + s], &spacing))
            return 0;
    for (int32_t i = group->packed.first; i < group->packed.end; i++)
        bytes += exe->packed.items[i].bytes;
    int64_t rows = tdc_least(group->block_rows, MOST_PACK_BYTES / tdc_most(spacing, 1));
    return bytes <= calls * CALL_BYTES && rows >= LEAST_PACK_ROWS ? rows : 0;
}

void tdc_compile_packing(tdc_compiler *c, int32_t index)
{
    tdc_cpu_executable *exe = c->exe;
    tdc_cpu_group *group = &exe->groups[index];
    group->packed = (tdc_range){exe->packed.count, exe->packed.count};
    group->packed_rows = choose_rows(exe, index);
    if (!group->packed_rows) exe->packed.count = group->packed.end = group->packed.first;
    for (int32_t i = group->packed.first; i < group->packed.end; i++) {
        tdc_packed *p = &exe->packed.items[i];
        p->brought |= p->made < p->bytes;
        p->offset = c->scratch_used;
        c->scratch_used += tdc_round_up(group->packed_rows * p->stride, TDC_LINE_BYTES);
    }
}

void tdc_compile_packed_addresses(tdc_compiler *c)
{
    tdc_cpu_executable *exe = c->exe;
    if (!exe->packed.count) return;
    tdc_address *all = exe->packed_addresses = tdc_arena_copy(
        &exe->arena, exe->addresses.items, (size_t)exe->addresses.count, sizeof *all);
    for (int32_t g = 0; all && g < exe->program->num_groups; g++) {
        const tdc_group *stages = &exe->program->groups[g];
        const tdc_tiling *first = &exe->tilings[stages->first_stage];
        for (int32_t a = first->addresses.first; a < first[stages->num_stages - 1].addresses.end;
             a++) {
            const tdc_packed *p = find_packed(exe, exe->groups[g].packed, all[a].base);
            if (!p) continue;
            all[a].base = c->scratch;
            all[a].offset += p->offset;
            all[a].per_task = exe->scratch_bytes;
        }
    }
}

/* ---- Running ---- */

void tdc_pack(const tdc_cpu_executable *exe, const tdc_cpu_group *group, char *scratch,
              const int64_t *rows, int64_t count)
{
    for (int32_t i = group->packed.first; i < group->packed.end; i++) {
        const tdc_packed *p = &exe->packed.items[i];
        if (p->brought)
            tdc_copy_lines((tdc_lines){scratch + p->offset, p->stride},
                           (tdc_lines){exe->bases.items[p->base], p->stride, true}, rows, count,
                           p->bytes);
    }
}

void tdc_unpack(const tdc_cpu_executable *exe, const tdc_cpu_group *group, const char *scratch,
                const int64_t *rows, int64_t count)
{
    for (int32_t i = group->packed.first; i < group->packed.end; i++) {
        const tdc_packed *p = &exe->packed.items[i];
        if (p->returns)
            tdc_copy_lines((tdc_lines){exe->bases.items[p->base], p->stride, true},
                           (tdc_lines){(char *)scratch + p->offset, p->stride}, rows, count,
                           p->bytes);
    }
}

static tdc_lines lines_at(const tdc_cpu_executable *exe, int32_t address)
{
    const tdc_address *a = &exe->addresses.items[address];
    return (tdc_lines){exe->bases.items[a->base] + a->offset, a->per_first, true};
}

void tdc_copy_rows(const tdc_cpu_executable *exe, const tdc_tiling *tiling, const int64_t *rows,
                   int64_t count)
{
    const tdc_call *call = &exe->calls.items[tiling->calls.first];
    tdc_copy_lines(lines_at(exe, call->to), lines_at(exe, call->from[0]), rows, count,
                   tiling->copy_bytes);
}
