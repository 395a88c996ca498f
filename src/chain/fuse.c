/* From a tree of pointwise operations to one map stage. */
#include "chain/draft.h"
#include "kernels/element.h"
#include "kernels/strides.h"

typedef struct fuser {
    tdc_draft *draft;
    int rank;
    unsigned busy_registers;
    const char *label;
    int32_t num_instrs, num_operands;
    tdc_instr *instrs;
    tdc_operand *operands;
} fuser;

const char *tdc_draft_label(tdc_value value)
{
    return value->link < 0 ? "" : value->graph->setup->links.items[value->link].transform->name;
}

tdc_access tdc_access_view(const tdc_access *access, int source_rank, const tdc_axes *axes,
                           int rank)
{
    tdc_access view = *access;
    view.offset += tdc_index_offset(axes->start, access->strides, source_rank);
    for (int d = 0; d < rank; d++)
        view.strides[d] = access->strides[axes->source[d]] * axes->step[d];
    return view;
}

static void credit(fuser *f, tdc_value value)
{
    const char *name = tdc_draft_label(value);
    if (!strstr(f->label, name))
        f->label = *f->label ? TDC_JOIN(value->graph, f->label, ", ", name) : name;
}

static bool is_pending(const fuser *f, tdc_value value)
{
    return value->kind != TDC_NODE_FULL && !f->draft->nodes[value->id].placed;
}

static uint8_t add_operand(fuser *f, tdc_operand operand)
{
    f->operands[f->num_operands] = operand;
    return (uint8_t)f->num_operands++;
}

static uint8_t add_immediate(fuser *f, tdc_dtype dtype, uint64_t bits)
{
    return add_operand(f, (tdc_operand){TDC_IMMEDIATE, .access.dtype = dtype, .bits = bits});
}

static uint8_t add_instr(fuser *f, tdc_instr instr, tdc_dtype dtype)
{
    int32_t reg = __builtin_ctz(~f->busy_registers);
    f->busy_registers |= 1U << reg;
    for (int i = 0; i < instr.num_sources; i++) {
        const tdc_operand *source = &f->operands[instr.from[i]];
        if (source->kind == TDC_REGISTER) f->busy_registers &= ~(1U << source->reg);
    }
    instr.to = add_operand(f, (tdc_operand){TDC_REGISTER, .access.dtype = dtype, .reg = reg});
    f->instrs[f->num_instrs++] = instr;
    return instr.to;
}

/* The steps of an affine instruction, in order, and the term that makes each do nothing. */
static const struct {
    int op;
    double identity;
} steps[] = {
    {TDC_OP_SUB, 0},         {TDC_OP_MUL, 1},        {TDC_OP_ADD, -0.0},
    {TDC_OP_MAX, -INFINITY}, {TDC_OP_MIN, INFINITY},
};
enum { NUM_STEPS = TDC_COUNTOF(steps), FIRST_BOUND = 3 };

/* Match "subtract, scale, add, clamp" by terms that all envs share, or any part of it. Returns
 * what it is applied to, and leaves the matched operations in `found`. */
static tdc_value match_affine(const fuser *f, tdc_value value, tdc_value found[NUM_STEPS])
{
    if (value->dtype != TDC_F32 && value->dtype != TDC_F64) return value;
    for (int step = NUM_STEPS - 1; step >= 0; step--) {
        if (!is_pending(f, value) || value->kind != TDC_NODE_MAP || value->op != steps[step].op)
            continue;
        tdc_value term = value->args[1];
        bool number = term->kind == TDC_NODE_FULL && !isnan(tdc_node_number(term));
        if (!number && (step >= FIRST_BOUND || !term->shared || value->shared)) continue;
        found[step] = value;
        value = value->args[0];
    }
    return value;
}

static uint8_t emit(fuser *f, tdc_value value, const tdc_axes *axes);

static uint8_t emit_map(fuser *f, tdc_value value, const tdc_axes *axes)
{
    tdc_value found[NUM_STEPS] = {0}, x = match_affine(f, value, found);
    tdc_instr instr = {(uint8_t)value->op, (uint8_t)value->num_args};
    if (x == value) {
        for (int i = 0; i < value->num_args; i++) instr.from[i] = emit(f, value->args[i], axes);
        credit(f, value);
        return add_instr(f, instr, value->dtype);
    }
    instr = (tdc_instr){TDC_OP_AFFINE, 1 + NUM_STEPS, .from = {emit(f, x, axes)}};
    for (int step = 0; step < NUM_STEPS; step++) {
        uint64_t identity;
        memcpy(&identity, &steps[step].identity, sizeof identity);
        if (found[step]) credit(f, found[step]);
        instr.from[1 + step] =
            found[step] ? emit(f, found[step]->args[1], axes)
                        : add_immediate(f, x->dtype, tdc_cast_bits(x->dtype, TDC_F64, identity));
    }
    return add_instr(f, instr, value->dtype);
}

/* The operand that holds `value`, as seen through `axes` from the stage's own dims. */
static uint8_t emit(fuser *f, tdc_value value, const tdc_axes *axes)
{
    if (value->kind == TDC_NODE_FULL) return add_immediate(f, value->dtype, value->bits);
    if (!is_pending(f, value)) {
        const tdc_access *access = &f->draft->nodes[value->id].access;
        return add_operand(f, (tdc_operand){TDC_MEMORY, tdc_access_view(access, value->shape.rank,
                                                                        axes, f->rank)});
    }
    if (value->kind == TDC_NODE_MAP) return emit_map(f, value, axes);
    tdc_axes through = tdc_axes_compose(axes, f->rank, &value->axes, value->shape.rank);
    return emit(f, value->args[0], &through);
}

void tdc_draft_fuse(tdc_draft *draft, tdc_value value, const tdc_access *to)
{
    if (draft->arena->failed || tdc_shape_numel(&value->shape) == 0) return;
    tdc_instr instrs[TDC_MAX_INSTRS];
    tdc_operand operands[TDC_MAX_OPERANDS];
    fuser f = {draft, value->shape.rank, .label = "", .instrs = instrs, .operands = operands};
    tdc_axes whole = tdc_axes_identity(f.rank);
    uint8_t result = emit(&f, value, &whole);
    if (f.operands[result].kind != TDC_REGISTER) {
        result = add_instr(&f, (tdc_instr){TDC_OP_MOVE, 1, .from = {result}}, value->dtype);
        credit(&f, value);
    }
    f.operands[result] = (tdc_operand){TDC_MEMORY, *to};

    tdc_map_stage map = {value->shape, f.num_instrs, f.num_operands};
    int64_t *strides[TDC_MAX_OPERANDS];
    for (int i = 0; i < f.num_operands; i++) strides[i] = f.operands[i].access.strides;
    tdc_strides_merge(&map.shape, strides, f.num_operands);
    map.instrs = tdc_arena_copy(draft->arena, f.instrs, (size_t)f.num_instrs, sizeof *f.instrs);
    map.operands =
        tdc_arena_copy(draft->arena, f.operands, (size_t)f.num_operands, sizeof *f.operands);
    tdc_stage stage = {TDC_MAP, draft->buffers.items[to->buffer].shared, f.label, .map = map};
    tdc_draft_add(draft, &stage);
}
