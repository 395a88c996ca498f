/* From a map stage to kernel calls. Arithmetic wants dense tiles, so an operand that lies any other
 * way is moved through a register, or laid out once if it is the same in every tile. */
#include "kernels/cpu/executable.h"
#include "kernels/element.h"
#include "kernels/strides.h"

enum { LONG_LINE = 16 };

typedef struct mapper {
    tdc_compiler *c;
    const tdc_map_stage *map;
    tdc_tiling *tiling;
    bool single; /* A tile is one element. */
    bool shared; /* As the stage is. */
} mapper;

/* An operand as a kernel gets it. */
typedef struct located {
    int32_t address;
    tdc_dtype dtype;
    tdc_spacing spacing;
} located;

static tdc_spacing spacing_of(const mapper *m, const tdc_access *access)
{
    const tdc_tiling *t = m->tiling;
    int rank = m->map->shape.rank;
    int64_t pitch =
        t->lines_dim < 0 ? access->row_stride / t->lines_per_row : access->strides[t->lines_dim];
    return (tdc_spacing){pitch, rank > 0 ? access->strides[rank - 1] : pitch};
}

static tdc_spacing dense_spacing(const mapper *m, tdc_dtype dtype)
{
    return (tdc_spacing){m->tiling->max_width * tdc_dtype_size(dtype), tdc_dtype_size(dtype)};
}

static bool is_dense(const mapper *m, const tdc_operand *operand)
{
    if (operand->kind != TDC_MEMORY) return operand->kind == TDC_REGISTER;
    tdc_spacing has = spacing_of(m, &operand->access);
    tdc_spacing dense = dense_spacing(m, operand->access.dtype);
    return m->single ||
           (has.step == dense.step && (m->tiling->max_lines == 1 || has.pitch == dense.pitch));
}

/* Whether every tile sees the same elements, which are ready before the pass begins. */
static bool is_invariant(const mapper *m, const tdc_access *access)
{
    if (!m->c->exe->program->buffers[access->buffer].shared || access->row_stride || m->shared)
        return false;
    for (int d = 0; d + 1 < m->map->shape.rank; d++)
        if (access->strides[d]) return false;
    return m->tiling->max_width == m->tiling->width;
}

static located in_register(const mapper *m, int32_t reg, tdc_dtype dtype)
{
    tdc_cpu_executable *exe = m->c->exe;
    int64_t *offset = &m->c->register_offsets[reg];
    if (!*offset) {
        *offset = m->c->scratch_used;
        m->c->scratch_used += TDC_REGISTER_BYTES;
    }
    tdc_address address = {m->c->scratch, *offset};
    return (located){TDC_PUSH(&exe->arena, exe->addresses, address), dtype,
                     dense_spacing(m, dtype)};
}

/* How much of a row's dim one tile covers. */
static int64_t tile_extent(const mapper *m, int dim)
{
    const tdc_tiling *t = m->tiling;
    if (dim == m->map->shape.rank - 1) return t->max_width;
    return dim == t->lines_dim ? t->max_lines : t->lines_per_row;
}

static located in_memory(const mapper *m, const tdc_access *access)
{
    tdc_cpu_executable *exe = m->c->exe;
    located operand = {tdc_compile_access(m->c, access), access->dtype, spacing_of(m, access)};
    int rank = m->tiling->grid.rank;
    int64_t *per_tile = rank ? TDC_NEW(&exe->arena, int64_t, rank) : NULL;
    if (!per_tile || operand.address < 0) return operand;
    for (int d = 0; d < rank; d++) per_tile[d] = access->strides[d] * tile_extent(m, d);
    exe->addresses.items[operand.address].per_tile = per_tile;
    return operand;
}

/* `count` copies of an immediate. */
static located in_constant(const mapper *m, const tdc_operand *operand, int64_t count)
{
    char *memory;
    int64_t size = tdc_dtype_size(operand->access.dtype);
    int32_t address = tdc_compile_memory(m->c, count * size, &memory);
    for (int64_t i = 0; memory && i < count; i++)
        memcpy(memory + i * size, &operand->bits, (size_t)size);
    return (located){address, operand->access.dtype};
}

static located as_it_lies(const mapper *m, const tdc_operand *operand)
{
    switch (operand->kind) {
    case TDC_MEMORY: return in_memory(m, &operand->access);
    case TDC_REGISTER: return in_register(m, operand->reg, operand->access.dtype);
    default: return in_constant(m, operand, 1);
    }
}

static uint8_t single_bytes(const mapper *m, tdc_dtype dtype)
{
    return m->single ? (uint8_t)tdc_dtype_size(dtype) : 0;
}

static tdc_call move_call(const mapper *m, located to, located from)
{
    tdc_isa isa = m->c->exe->engine->isa;
    return (tdc_call){TDC_PICK_FOR_ISA(isa, tdc_move_kernel)(to.dtype, from.dtype, m->single),
                      to.address,
                      {from.address},
                      to.address,
                      single_bytes(m, to.dtype),
                      m->single && to.dtype == from.dtype,
                      .move = {to.spacing, from.spacing}};
}

static void add_call(const mapper *m, tdc_call call)
{
    (void)TDC_PUSH(&m->c->exe->arena, m->c->exe->calls, call);
}

/* The address of a dense tile of `operand`, which is loaded into `spare` if it must be. */
static int32_t as_dense(const mapper *m, const tdc_operand *operand, int32_t spare)
{
    tdc_cpu_executable *exe = m->c->exe;
    const tdc_tiling *tiling = m->tiling;
    tdc_dtype dtype = operand->access.dtype;
    int64_t count = tiling->max_lines * tiling->max_width;
    if (operand->kind == TDC_IMMEDIATE) return in_constant(m, operand, count).address;
    located lying = as_it_lies(m, operand);
    if (is_dense(m, operand)) return lying.address;
    if (!is_invariant(m, &operand->access)) {
        located loaded = in_register(m, spare, dtype);
        add_call(m, move_call(m, loaded, lying));
        return loaded.address;
    }
    char *memory;
    located spread = {tdc_compile_memory(m->c, count * tdc_dtype_size(dtype), &memory), dtype,
                      dense_spacing(m, dtype)};
    tdc_sized_call call = {move_call(m, spread, lying), tiling->max_lines, tiling->max_width};
    if (exe->program->buffers[operand->access.buffer].kind == TDC_BUFFER_CONSTANT)
        (void)TDC_PUSH(&exe->arena, exe->once, call);
    else
        (void)TDC_PUSH(&exe->arena, exe->before, call);
    return spread.address;
}

/* How many of an instruction's sources its kernel reads as tiles. The rest travel in the call. */
static int tiled_sources(const tdc_map_stage *map, const tdc_instr *instr)
{
    if (instr->op != TDC_OP_AFFINE) return instr->num_sources;
    for (int i = 1; i < 4; i++)
        if (map->operands[instr->from[i]].kind != TDC_IMMEDIATE) return 4;
    return 1;
}

/* Whether it is a WHERE that takes whole lines, of some length, from one side or the other. */
static bool chooses_lines(const mapper *m, const tdc_instr *instr)
{
    const tdc_operand *condition = &m->map->operands[instr->from[0]];
    return instr->op == TDC_OP_WHERE && condition->kind == TDC_MEMORY &&
           m->tiling->width >= LONG_LINE && spacing_of(m, &condition->access).step == 0;
}

static void compile_arithmetic(const mapper *m, const tdc_instr *instr)
{
    const tdc_operand *operands = m->map->operands, *result = &operands[instr->to];
    tdc_dtype dtype = operands[instr->from[instr->num_sources - 1]].access.dtype;
    int tiled = tiled_sources(m->map, instr);
    tdc_call call = {TDC_PICK_FOR_ISA(m->c->exe->engine->isa, tdc_arithmetic_kernel)(
        instr->op, dtype, m->single, instr->op == TDC_OP_AFFINE && tiled > 1)};
    bool by_lines = chooses_lines(m, instr);
    if (by_lines) {
        located condition = as_it_lies(m, &operands[instr->from[0]]);
        call = (tdc_call){TDC_PICK_FOR_ISA(m->c->exe->engine->isa, tdc_choose_lines_kernel),
                          .from = {condition.address},
                          .move = {dense_spacing(m, dtype), condition.spacing}};
    }
    for (int i = by_lines; i < instr->num_sources; i++) {
        const tdc_operand *source = &operands[instr->from[i]];
        if (i < tiled)
            call.from[i] = as_dense(m, source, TDC_MAX_REGISTERS + i);
        else if (dtype == TDC_F32)
            memcpy(&call.f32[i], &source->bits, sizeof(float));
        else
            memcpy(&call.f64[i], &source->bits, sizeof(double));
    }
    if (tiled == 1) call.from[1] = call.from[0];

    located to = as_it_lies(m, result);
    bool direct = is_dense(m, result);
    located written = direct ? to : in_register(m, TDC_CPU_REGISTERS - 1, to.dtype);
    call.to = call.also = written.address;
    call.bytes = single_bytes(m, to.dtype);
    add_call(m, call);
    if (!direct) add_call(m, move_call(m, to, written));
}

/* A lone instruction that needs no register can take a tile of any size. */
static bool needs_no_register(const mapper *m)
{
    const tdc_instr *instr = m->map->instrs;
    if (m->map->num_instrs > 1) return false;
    if (instr->op == TDC_OP_MOVE) return true;
    bool dense = is_dense(m, &m->map->operands[instr->to]);
    for (int i = chooses_lines(m, instr); i < tiled_sources(m->map, instr); i++)
        dense &= is_dense(m, &m->map->operands[instr->from[i]]);
    return dense;
}

/* Whether small rows of two dims follow on from each other in every operand. */
static bool rows_are_lines(const tdc_map_stage *map)
{
    bool joined = map->shape.rank == 2 && tdc_shape_numel(&map->shape) <= TDC_TILE;
    for (const tdc_operand *o = map->operands; joined && o < map->operands + map->num_operands; o++)
        joined = o->kind != TDC_MEMORY ||
                 o->access.row_stride == map->shape.dims[0] * o->access.strides[0];
    return joined;
}

/* Lines run along the last dim but one if that makes a fair tile, and else along the longest. */
static void choose_lines(const mapper *m)
{
    const tdc_shape *shape = &m->map->shape;
    tdc_tiling *t = m->tiling;
    bool joined = rows_are_lines(m->map);
    t->lines_dim = -1;
    t->lines_per_row = joined ? shape->dims[0] : 1;
    t->lines = m->c->block_rows * t->lines_per_row;
    for (int d = 0; d < shape->rank - 1 && !joined; d++)
        if (shape->dims[d] > t->lines ||
            (d == shape->rank - 2 && shape->dims[d] * t->width >= TDC_TILE / 4)) {
            t->lines_dim = d;
            t->lines = shape->dims[d];
        }
}

/* A tile of narrow elements holds more of them. */
static int64_t tile_elements(const tdc_map_stage *map)
{
    int64_t size = 1;
    for (int32_t i = 0; i < map->num_operands; i++)
        size = tdc_most(size, tdc_dtype_size(map->operands[i].access.dtype));
    return (int64_t)TDC_TILE * 4 / tdc_least(size, 4);
}

static void choose_tile(mapper *m)
{
    const tdc_shape *shape = &m->map->shape;
    tdc_tiling *t = m->tiling;
    t->max_width = t->width = shape->rank > 0 ? shape->dims[shape->rank - 1] : 1;
    choose_lines(m);
    t->max_lines = t->lines;
    m->single = t->lines * t->width == 1;
    if (!needs_no_register(m)) {
        int64_t most = tile_elements(m->map);
        t->max_width = tdc_least(t->width, most);
        /* Whole vectors to a tile keep the next one aligned. */
        int64_t unit = t->max_width * t->lines_per_row, fitting = most / unit;
        int64_t multiple = 16 / tdc_least(unit & -unit, 16);
        if (fitting > multiple) fitting -= fitting % multiple;
        t->max_lines = tdc_least(t->lines, fitting * t->lines_per_row);
    }
    t->max_rows = t->lines_dim < 0 ? t->max_lines / t->lines_per_row : 1;
    t->grid = *shape;
    for (int d = 0; d < shape->rank; d++)
        t->grid.dims[d] = tdc_ceil_div(shape->dims[d], tile_extent(m, d));
    if (t->lines_dim < 0 && tdc_shape_numel(&t->grid) == 1) t->grid.rank = 0;
}

/* The bytes of a row, if the stage copies them as they lie. */
static int64_t plain_copy_bytes(const tdc_map_stage *map)
{
    const tdc_instr *instr = map->instrs;
    const tdc_access *to = &map->operands[instr->to].access;
    const tdc_access *from = &map->operands[instr->from[0]].access;
    int64_t size = tdc_dtype_size(to->dtype);
    bool dense = tdc_strides_are_dense(&map->shape, size, to->strides) &&
                 tdc_strides_are_dense(&map->shape, size, from->strides);
    bool copy = map->num_instrs == 1 && instr->op == TDC_OP_MOVE && to->dtype == from->dtype;
    return copy && dense ? tdc_shape_numel(&map->shape) * size : 0;
}

void tdc_compile_map(tdc_compiler *c, const tdc_stage *stage, tdc_tiling *tiling)
{
    const tdc_map_stage *map = &stage->map;
    mapper m = {c, map, tiling, .shared = stage->shared};
    choose_tile(&m);
    tiling->copy_bytes = plain_copy_bytes(map);
    for (const tdc_instr *instr = map->instrs; instr < map->instrs + map->num_instrs; instr++) {
        if (instr->op != TDC_OP_MOVE) {
            compile_arithmetic(&m, instr);
            continue;
        }
        located from = as_it_lies(&m, &map->operands[instr->from[0]]);
        add_call(&m, move_call(&m, as_it_lies(&m, &map->operands[instr->to]), from));
    }
}
