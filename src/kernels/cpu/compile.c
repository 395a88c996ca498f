/* From a program to an executable: blocks of rows, memory, and a list of calls. */
#include <stdlib.h>

#include "base/error.h"
#include "base/math.h"
#include "kernels/cpu/packing.h"

enum {
    BLOCK_BYTES = 24 << 10, /* What a block of rows touches, so that it stays in L1. */
    STAGE_BYTES = 2 << 10,  /* Or this much for each stage, so that calls stay worth making. */
    LEAST_SPAN_ROWS = 256,
    MOST_SPANS = 64,
    SMALL_BYTES = 128 << 10, /* A whole run of this size stays in L2 without any blocks. */
};

static char *aligned_memory(tdc_arena *arena, int64_t bytes)
{
    char *memory = TDC_NEW(arena, char, bytes + TDC_LINE_BYTES);
    return memory ? memory + (-(uintptr_t)memory & (TDC_LINE_BYTES - 1)) : NULL;
}

int32_t tdc_compile_memory(tdc_compiler *c, int64_t bytes, char **memory)
{
    tdc_cpu_executable *exe = c->exe;
    *memory = aligned_memory(&exe->arena, bytes);
    tdc_address address = {TDC_PUSH(&exe->arena, exe->bases, *memory)};
    return TDC_PUSH(&exe->arena, exe->addresses, address);
}

int32_t tdc_compile_access(tdc_compiler *c, const tdc_access *access)
{
    tdc_cpu_executable *exe = c->exe;
    const tdc_buffer *buffer = &exe->program->buffers[access->buffer];
    tdc_address address = {access->buffer, access->offset, .per_first = access->row_stride,
                           .per_row = access->row_stride};
    if (buffer->local) {
        int64_t *offset = &c->local_offsets[access->buffer];
        if (!*offset) {
            *offset = c->scratch_used;
            c->scratch_used += tdc_round_up(c->block_rows * buffer->row_bytes, TDC_LINE_BYTES);
        }
        address.base = c->scratch;
        address.offset += *offset;
        address.per_first = 0;
    }
    int32_t index = TDC_PUSH(&exe->arena, exe->addresses, address);
    if (buffer->kind == TDC_BUFFER_INPUT)
        (void)TDC_PUSH(&exe->arena, exe->inputs,
                       (tdc_input_address){buffer->input, index, access->buffer, access->offset});
    return index;
}

static void compile_moments(tdc_compiler *c, const tdc_stage *stage, tdc_tiling *tiling,
                            int64_t spans, tdc_call *call)
{
    tdc_cpu_executable *exe = c->exe;
    const tdc_moments_stage *moments = &stage->moments;
    char *sums;
    tiling->span_bytes = 8 * tdc_span_doubles(moments);
    call->kernel = TDC_PICK_FOR_ISA(exe->engine->isa, tdc_sum_kernel);
    call->to = tdc_compile_memory(c, spans * tiling->span_bytes, &sums);
    call->from[0] = tdc_compile_access(c, &moments->from);
    if (moments->has_feed) call->from[1] = tdc_compile_access(c, &moments->feed);
    tdc_call merge = {TDC_PICK_FOR_ISA(exe->engine->isa, tdc_merge_kernel),
                      tdc_compile_access(c, &moments->to),
                      {call->to},
                      .stage = stage};
    (void)TDC_PUSH(&exe->arena, exe->after, (tdc_sized_call){merge, spans, 1});
}

/* Any stage but a map is one call on a whole block. */
static void compile_whole(tdc_compiler *c, tdc_stage *stage, tdc_tiling *tiling, int64_t spans)
{
    tdc_cpu_executable *exe = c->exe;
    tdc_call call = {TDC_PICK_FOR_ISA(exe->engine->isa, tdc_history_kernel), .stage = stage};
    tiling->max_lines = tiling->max_rows = c->block_rows;
    tiling->lines_per_row = 1;
    if (tdc_stage_takes_batch(stage)) { /* It makes no call, but its inputs get their bases. */
        for (int32_t i = 0; i < stage->batch.num_outputs + stage->batch.num_inputs; i++)
            tdc_compile_access(c, &stage->batch.accesses[i]);
        return;
    }
    if (stage->kind == TDC_MOMENTS) {
        compile_moments(c, stage, tiling, spans, &call);
    } else {
        tdc_touch touches[TDC_MAX_OPERANDS];
        for (int t = 0, count = tdc_stage_touches(stage, touches); t < count; t++)
            *(t ? &call.from[t - 1] : &call.to) = tdc_compile_access(c, touches[t].access);
    }

    if (stage->kind == TDC_STANDARDISE)
        call.kernel = TDC_PICK_FOR_ISA(exe->engine->isa, tdc_standardise_kernel);
    if (stage->kind >= TDC_REDUCE)
        call.kernel = TDC_PICK_FOR_ISA(exe->engine->isa, tdc_axis_kernel)(stage);
    if (stage->kind == TDC_FILTER)
        TDC_PICK_FOR_ISA(exe->engine->isa, tdc_filter_kernel)(&call, &exe->arena);
    (void)TDC_PUSH(&exe->arena, exe->calls, call);
}

static void compile_group(tdc_compiler *c, int32_t index, int64_t rows, int64_t spans)
{
    tdc_cpu_executable *exe = c->exe;
    const tdc_group *group = &exe->program->groups[index];
    int64_t bytes = tdc_most(BLOCK_BYTES, (int64_t)group->num_stages * STAGE_BYTES);
    int64_t fitting = exe->small ? rows : bytes / tdc_most(group->row_bytes, 1);
    if (fitting > 16 && fitting < rows) fitting -= fitting % 16;
    exe->groups[index].block_rows = c->block_rows = tdc_most(tdc_least(fitting, rows), 1);
    tdc_compile_streams(exe, index);
    c->scratch_used = TDC_AHEAD_BYTES;
    memset(c->register_offsets, 0, sizeof c->register_offsets);

    for (int32_t s = group->first_stage; s < group->first_stage + group->num_stages; s++) {
        tdc_stage *stage = &exe->program->stages[s];
        tdc_tiling *tiling = &exe->tilings[s];
        exe->groups[index].has_moments |= stage->kind == TDC_MOMENTS;
        tiling->addresses.first = exe->addresses.count;
        tiling->calls.first = exe->calls.count;
        if (stage->kind == TDC_MAP)
            tdc_compile_map(c, stage, tiling);
        else
            compile_whole(c, stage, tiling, spans);
        tiling->addresses.end = exe->addresses.count;
        tiling->calls.end = exe->calls.count;
    }
    if (!exe->arena.failed) tdc_compile_packing(c, index);
    exe->scratch_bytes = tdc_most(exe->scratch_bytes, c->scratch_used);
}

static tdc_range stages_of(const tdc_program *program, const tdc_pass *pass)
{
    const tdc_group *first = &program->groups[pass->first_group];
    const tdc_group *last = first + pass->num_groups - 1;
    return (tdc_range){first->first_stage, last->first_stage + last->num_stages};
}

static void compile_pass(tdc_compiler *c, int32_t index)
{
    tdc_cpu_executable *exe = c->exe;
    const tdc_program *program = exe->program;
    const tdc_pass *pass = &program->passes[index];
    tdc_cpu_pass *own = &exe->passes[index];
    int64_t rows = pass->shared ? 1 : program->rows;
    tdc_range stages = stages_of(program, pass);
    for (int32_t s = stages.first; s < stages.end; s++)
        if (program->stages[s].kind == TDC_MOMENTS)
            own->span_rows = tdc_round_up(tdc_ceil_div(rows + 1, MOST_SPANS), LEAST_SPAN_ROWS);

    for (int32_t s = stages.first; s < stages.end; s++)
        own->takes_batch |= tdc_stage_takes_batch(&program->stages[s]);
    own->before.first = exe->before.count;
    own->after.first = exe->after.count;
    for (int32_t g = pass->first_group; g < pass->first_group + pass->num_groups; g++) {
        compile_group(c, g, rows, own->span_rows ? tdc_ceil_div(rows, own->span_rows) : 0);
        own->row_bytes += program->groups[g].row_bytes;
    }
    own->before.end = exe->before.count;
    own->after.end = exe->after.count;
}

static void place_buffers(tdc_cpu_executable *exe)
{
    const tdc_program *program = exe->program;
    for (const tdc_buffer *b = program->buffers; b < program->buffers + program->num_buffers; b++) {
        char *base = b->kind == TDC_BUFFER_CONSTANT ? (char *)b->constant : NULL;
        if (b->kind == TDC_BUFFER_TEMP && !b->local)
            base = aligned_memory(&exe->arena, b->row_bytes * (b->shared ? 1 : program->rows));
        (void)TDC_PUSH(&exe->arena, exe->bases, base);
    }
}

static void compile(tdc_cpu_executable *exe)
{
    const tdc_program *program = exe->program;
    tdc_arena *arena = &exe->arena;
    tdc_compiler c = {exe, .local_offsets = TDC_NEW(arena, int64_t, program->num_buffers)};
    exe->tilings = TDC_NEW(arena, tdc_tiling, program->num_stages);
    exe->groups = TDC_NEW(arena, tdc_cpu_group, program->num_groups);
    exe->passes = TDC_NEW(arena, tdc_cpu_pass, program->num_passes);
    exe->chosen = TDC_NEW(arena, int64_t, program->rows);
    int64_t row_bytes = 0;
    for (int32_t g = 0; g < program->num_groups; g++) row_bytes += program->groups[g].row_bytes;
    exe->small = program->rows * row_bytes <= SMALL_BYTES;
    place_buffers(exe);
    c.scratch = TDC_PUSH(arena, exe->bases, NULL);
    for (int32_t p = 0; p < program->num_passes && !arena->failed; p++) compile_pass(&c, p);
    if (arena->failed) return;

    int threads = exe->engine->threads;
    exe->bases.items[c.scratch] = exe->scratch =
        aligned_memory(arena, threads * exe->scratch_bytes);
    TDC_EACH (address, exe->addresses)
        if (address->base == c.scratch) address->per_task = exe->scratch_bytes;
    tdc_compile_packed_addresses(&c);
    exe->at_stride = tdc_round_up(exe->addresses.count, TDC_LINE_BYTES / sizeof(char *));
    exe->at = (char **)aligned_memory(arena, threads * exe->at_stride * (int64_t)sizeof(char *));
    exe->fixed = TDC_NEW(arena, char *, exe->addresses.count);

    exe->all_straight = true;
    for (int32_t p = 0; p < program->num_passes; p++)
        exe->all_straight &= tdc_compile_straight(exe, p);
}

void tdc_cpu_rebind(tdc_executable *executable)
{
    tdc_cpu_executable *exe = (tdc_cpu_executable *)executable;
    const tdc_program *program = exe->program;
    exe->timed = program->profiling && *program->profiling;
    exe->goes_straight = exe->all_straight && exe->straight.count && !exe->timed;
    for (int32_t b = 0; b < program->num_buffers; b++)
        if (program->buffers[b].kind == TDC_BUFFER_EXTERNAL)
            exe->bases.items[b] = program->buffers[b].tensor->data;
    for (int32_t a = 0; a < exe->addresses.count; a++) {
        char *base = exe->bases.items[exe->addresses.items[a].base];
        if (base) exe->fixed[a] = base + exe->addresses.items[a].offset;
    }
}

tdc_status tdc_cpu_compile(tdc_engine *engine, const tdc_program *program, tdc_executable **out,
                           tdc_error *err)
{
    tdc_cpu_executable *exe = calloc(1, sizeof *exe);
    if (!exe) return TDC_NO_MEMORY(err);
    exe->program = program;
    exe->engine = (const tdc_cpu_engine *)engine;
    compile(exe);
    if (exe->arena.failed) {
        tdc_cpu_discard((tdc_executable *)exe);
        return TDC_NO_MEMORY(err);
    }
    *out = (tdc_executable *)exe;
    tdc_cpu_rebind(*out);
    TDC_EACH (s, exe->once)
        s->call.kernel(&s->call, exe->fixed, s->lines, s->width, &(tdc_ahead){0});
    return TDC_OK;
}

void tdc_cpu_discard(tdc_executable *executable)
{
    tdc_arena_free(&((tdc_cpu_executable *)executable)->arena);
    free(executable);
}
