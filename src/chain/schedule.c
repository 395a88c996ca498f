/* Sorting stages into passes and groups.
 *
 * Passes are numbered by level: shared work has the even levels and work on rows the odd ones. A
 * stage takes the first level of its kind that its buffers allow. */
#include <stdlib.h>

#include "base/math.h"
#include "chain/binding.h"
#include "chain/draft.h"

typedef struct ticket {
    int32_t level, group, stage;
} ticket;

typedef struct usage {
    int32_t ready, busy;   /* The levels of its last write, and of any last touch. */
    int32_t level, writer; /* While grouping: a stage that writes it on the level at hand. */
    int32_t group;         /* While listing: the group that touched it last, counted from 1. */
    int32_t index;         /* Likewise its place in the program. */
} usage;

static void assign_levels(tdc_draft *draft, ticket *tickets, usage *buffers)
{
    for (int32_t s = 0; s < draft->stages.count; s++) {
        tdc_stage *stage = draft->stages.items[s];
        tdc_touch touches[TDC_MAX_OPERANDS];
        int count = tdc_stage_touches(stage, touches);
        int32_t level = 0;
        for (int t = 0; t < count; t++) {
            const usage *u = &buffers[touches[t].access->buffer];
            level = (int32_t)tdc_most(level, touches[t].writes ? u->busy : u->ready);
        }
        level += (level % 2 == 0) != stage->shared;
        bool ends_with_pass = stage->kind == TDC_MOMENTS || tdc_stage_takes_batch(stage);
        for (int t = 0; t < count; t++) {
            usage *u = &buffers[touches[t].access->buffer];
            if (touches[t].writes) u->ready = level + ends_with_pass;
            u->busy = (int32_t)tdc_most(u->busy, tdc_most(level, u->ready));
        }
        tickets[s] = (ticket){level, s, s};
    }
}

static int in_order(const void *left, const void *right)
{
    const ticket *a = left, *b = right;
    if (a->level != b->level) return a->level - b->level;
    return a->group != b->group ? a->group - b->group : a->stage - b->stage;
}

static int32_t leader_of(int32_t *leaders, int32_t stage)
{
    while (leaders[stage] != stage) stage = leaders[stage] = leaders[leaders[stage]];
    return stage;
}

/* Stages of one level belong together when one writes a buffer that the other touches. */
static void join_level(tdc_draft *draft, const ticket *tickets, int32_t count, usage *buffers,
                       int32_t *leaders)
{
    for (int round = 0; round < 2; round++)
        for (const ticket *it = tickets; it < tickets + count; it++) {
            tdc_touch touches[TDC_MAX_OPERANDS];
            for (int t = tdc_stage_touches(draft->stages.items[it->stage], touches); t-- > 0;) {
                usage *u = &buffers[touches[t].access->buffer];
                if (round == 0 && touches[t].writes) {
                    u->level = it->level + 1;
                    u->writer = it->stage;
                } else if (round == 1 && u->level == it->level + 1) {
                    int32_t a = leader_of(leaders, it->stage), b = leader_of(leaders, u->writer);
                    leaders[tdc_most(a, b)] = (int32_t)tdc_least(a, b);
                }
            }
        }
}

static void assign_groups(tdc_draft *draft, ticket *tickets, usage *buffers, int32_t *leaders)
{
    int32_t count = draft->stages.count;
    for (int32_t s = 0; s < count; s++) leaders[s] = s;
    qsort(tickets, (size_t)count, sizeof *tickets, in_order);
    for (int32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && tickets[end].level == tickets[first].level) end++;
        join_level(draft, tickets + first, end - first, buffers, leaders);
    }
    for (int32_t i = 0; i < count; i++) tickets[i].group = leader_of(leaders, tickets[i].stage);
    qsort(tickets, (size_t)count, sizeof *tickets, in_order);
}

/* Bring the buffers of the program's last stage into the program, and charge them to its group. */
static void list_buffers(tdc_draft *draft, tdc_program *program, usage *buffers)
{
    tdc_touch touches[TDC_MAX_OPERANDS];
    int count = tdc_stage_touches(&program->stages[program->num_stages - 1], touches);
    for (int t = 0; t < count; t++) {
        int32_t *index = &touches[t].access->buffer;
        usage *u = &buffers[*index];
        if (!u->index)
            program->buffers[(u->index = ++program->num_buffers) - 1] =
                draft->buffers.items[*index];
        *index = u->index - 1;
        if (u->group == program->num_groups) continue;
        tdc_buffer *buffer = &program->buffers[*index];
        buffer->local =
            buffer->kind == TDC_BUFFER_TEMP && !buffer->shared && !buffer->pinned && !u->group;
        if (!buffer->shared)
            program->groups[program->num_groups - 1].row_bytes += buffer->row_bytes;
        u->group = program->num_groups;
    }
}

void tdc_draft_schedule(tdc_draft *draft, tdc_program *program)
{
    int32_t count = draft->stages.count;
    ticket *tickets = TDC_NEW(draft->arena, ticket, count);
    int32_t *leaders = TDC_NEW(draft->arena, int32_t, count);
    usage *buffers = TDC_NEW(draft->arena, usage, draft->buffers.count);
    *program = (tdc_program){.rows = draft->graph->binding->rows,
                             .buffers = TDC_NEW(draft->arena, tdc_buffer, draft->buffers.count),
                             .stages = TDC_NEW(draft->arena, tdc_stage, count),
                             .groups = TDC_NEW(draft->arena, tdc_group, count),
                             .passes = TDC_NEW(draft->arena, tdc_pass, count)};
    if (draft->arena->failed) return;
    assign_levels(draft, tickets, buffers);
    assign_groups(draft, tickets, buffers, leaders);

    for (int32_t i = 0; i < count; i++) {
        const ticket *it = &tickets[i];
        if (i == 0 || it[-1].level != it->level)
            program->passes[program->num_passes++] =
                (tdc_pass){.first_group = program->num_groups, .shared = it->level % 2 == 0};
        if (i == 0 || it[-1].group != it->group) {
            program->groups[program->num_groups++].first_stage = i;
            program->passes[program->num_passes - 1].num_groups++;
        }
        program->groups[program->num_groups - 1].num_stages++;
        program->stages[program->num_stages++] = *draft->stages.items[it->stage];
        list_buffers(draft, program, buffers);
    }
}
