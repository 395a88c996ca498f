/* Lowering computes into temps and then copies. Here a temp moves into the memory that its value
 * is bound for, which makes the copy needless, or lets a later stage work in place.
 *
 * Stages are visited last to first, so each destination has already found its own home. */
#include "chain/draft.h"
#include "kernels/strides.h"

typedef struct life {
    int32_t first_write, last_read; /* Stages, as lowered; -1 for none. */
    bool moved;
    bool overwritten; /* Once it has been read, a later value takes its home. */
    tdc_access home;
} life;

static void trace_lives(tdc_draft *draft, life *lives)
{
    for (int b = 0; b < draft->buffers.count; b++) lives[b] = (life){-1, -1};
    for (int s = 0; s < draft->stages.count; s++) {
        tdc_touch touches[TDC_MAX_OPERANDS];
        for (int t = tdc_stage_touches(draft->stages.items[s], touches); t-- > 0;) {
            life *l = &lives[touches[t].access->buffer];
            if (!touches[t].writes) l->last_read = s;
            if (touches[t].writes && l->first_write < 0) l->first_write = s;
        }
    }
}

static tdc_access rehome(const life *lives, tdc_access access)
{
    const life *l = &lives[access.buffer];
    if (!l->moved) return access;
    access.buffer = l->home.buffer;
    access.offset += l->home.offset;
    access.row_stride = l->home.row_stride;
    return access;
}

static bool is_dense(const tdc_map_stage *map, const tdc_access *access)
{
    return tdc_strides_are_dense(&map->shape, tdc_dtype_size(access->dtype), access->strides);
}

/* Whether a map stage touches `buffer` only element for element with its dense result, from
 * `offset` on. Then the two may be the same memory. */
static bool keeps_in_step(tdc_stage *stage, int32_t buffer, int64_t offset)
{
    tdc_touch touches[TDC_MAX_OPERANDS];
    int count = tdc_stage_touches(stage, touches);
    const tdc_access *result = touches[0].access;
    if (stage->kind != TDC_MAP || !is_dense(&stage->map, result)) return false;
    for (int t = 1; t < count; t++) {
        const tdc_access *access = touches[t].access;
        if (access->buffer == buffer &&
            (access->offset != offset || !is_dense(&stage->map, access) ||
             tdc_dtype_size(access->dtype) != tdc_dtype_size(result->dtype)))
            return false;
    }
    return true;
}

/* A state can be a temp's home only if its old value has been read by the time it is written. */
static bool is_vacant(tdc_draft *draft, const life *lives, const tdc_access *home, int32_t from)
{
    int32_t last_read = lives[home->buffer].last_read;
    if (draft->buffers.items[home->buffer].kind == TDC_BUFFER_TEMP || last_read < from) return true;
    tdc_stage *writer = draft->stages.items[from];
    tdc_touch touches[TDC_MAX_OPERANDS];
    tdc_stage_touches(writer, touches);
    return last_read == from &&
           keeps_in_step(writer, home->buffer, home->offset + touches[0].access->offset);
}

/* Host code takes whole batches, and it shares its pass with no reader of what it overwrites. */
static bool may_roam(const tdc_draft *draft, const life *lives, const tdc_buffer *temp,
                     const tdc_access *home)
{
    return temp->roams && draft->buffers.items[home->buffer].kind == TDC_BUFFER_EXTERNAL &&
           home->row_stride == temp->row_bytes && lives[home->buffer].last_read < 0;
}

/* Move one of the temps that stage `s` reads to where it writes. Returns whether that leaves the
 * stage with nothing to do. */
static bool absorb(tdc_draft *draft, life *lives, int32_t s)
{
    tdc_stage *stage = draft->stages.items[s];
    tdc_touch touches[TDC_MAX_OPERANDS];
    int count = tdc_stage_touches(stage, touches);
    const tdc_access *result = touches[0].access, home = rehome(lives, *result);
    int64_t bytes = tdc_shape_numel(&stage->map.shape) * tdc_dtype_size(result->dtype);

    for (int t = 1; t < count; t++) {
        int32_t index = touches[t].access->buffer;
        const tdc_buffer *temp = &draft->buffers.items[index];
        life *l = &lives[index];
        bool copy = stage->map.num_instrs == 1 && stage->map.instrs[0].op == TDC_OP_MOVE &&
                    touches[t].access->dtype == result->dtype;
        bool overwritten = !copy || lives[result->buffer].overwritten;
        if (temp->kind != TDC_BUFFER_TEMP || l->moved ||
            (temp->pinned && !may_roam(draft, lives, temp, &home)) ||
            temp->shared != stage->shared || temp->row_bytes != bytes ||
            (overwritten && l->last_read > s) || !keeps_in_step(stage, index, 0) ||
            !is_vacant(draft, lives, &home, l->first_write))
            continue;
        l->moved = true;
        l->overwritten = overwritten;
        l->home = home;
        return copy;
    }
    return false;
}

void tdc_draft_coalesce(tdc_draft *draft)
{
    if (draft->graph->setup->options.unfused) return;
    life *lives = TDC_NEW(draft->arena, life, draft->buffers.count);
    bool *needless = TDC_NEW(draft->arena, bool, draft->stages.count);
    if (draft->arena->failed) return;
    trace_lives(draft, lives);
    for (int32_t s = draft->stages.count - 1; s >= 0; s--)
        needless[s] = draft->stages.items[s]->kind == TDC_MAP && absorb(draft, lives, s);

    int32_t kept = 0;
    for (int32_t s = 0; s < draft->stages.count; s++) {
        if (needless[s]) continue;
        tdc_stage *stage = draft->stages.items[kept++] = draft->stages.items[s];
        tdc_touch touches[TDC_MAX_OPERANDS];
        for (int t = tdc_stage_touches(stage, touches); t-- > 0;)
            *touches[t].access = rehome(lives, *touches[t].access);
    }
    draft->stages.count = kept;
}
