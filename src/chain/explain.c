/* A chain in words: its transforms, its keys and its plans. */
#include <stdio.h>

#include "base/error.h"
#include "chain/crossing.h"
#include "kernels/element.h"
#include "tdchain/chain_spec.h"
#include "tensordict/tensor.h"

static tdc_status explain_ports(FILE *out, const char *title, const tdc_ports *ports,
                                const tdc_chain *chain, tdc_spec_side side)
{
    tdc_spec *spec;
    TDC_TRY(tdc_chain_spec(chain, side, &spec, NULL));
    int width = 0;
    TDC_EACH (port, *ports) width = (int)tdc_most(width, (int64_t)strlen(port->key));
    if (ports->count) fprintf(out, "%s\n", title);
    TDC_EACH (port, *ports)
        fprintf(out, "  %-*s  %-11s  %s\n", width, port->key, tdc_role_name(port->role),
                tdc_leaf_spec_label(tdc_spec_get(spec, port->key)).text);
    tdc_spec_destroy(spec);
    return TDC_OK;
}

static void explain_instr(FILE *out, const tdc_map_stage *map, const tdc_instr *instr)
{
#define NAME_OF(name, source, result, expression)                                                  \
    if (instr->op == TDC_OP_##name) text = #name;
    const tdc_operand *from = &map->operands[instr->from[0]], *to = &map->operands[instr->to];
    const char *text = from->access.dtype == to->access.dtype ? "copy" : "cast";
    if (from->kind == TDC_IMMEDIATE) text = "fill";
    NAME_OF(WHERE, , , )
    NAME_OF(AFFINE, , , )
    TDC_OPS(NAME_OF)
    if (instr > map->instrs) fputs(", ", out);
    while (*text) fputc(*text == '_' ? *text++ : *text++ | ('a' - 'A'), out);
}

static void explain_stage(FILE *out, bool on_cuda, tdc_stage *stage)
{
    tdc_touch touches[TDC_MAX_OPERANDS];
    tdc_stage_touches(stage, touches);
    tdc_shape shape;
    switch (stage->kind) {
    case TDC_MAP:
        for (int i = 0; i < stage->map.num_instrs; i++)
            explain_instr(out, &stage->map, &stage->map.instrs[i]);
        shape = stage->map.shape;
        break;
    case TDC_FILTER:
        fprintf(out, "filter of %lld taps", (long long)stage->filter.taps.max_count);
        shape = TDC_SHAPE(stage->filter.outer, stage->filter.taps.outputs, stage->filter.inner);
        break;
    case TDC_HISTORY:
        fputs("history", out);
        shape = TDC_SHAPE(tdc_history_shown(&stage->history),
                          stage->history.frame_bytes / tdc_dtype_size(stage->history.to.dtype));
        break;
    case TDC_REDUCE:
    case TDC_GATHER:
    case TDC_SCAN:
        fprintf(out, "%s along %lld", tdc_stage_kind_name(stage->kind),
                (long long)stage->axis.inputs);
        shape = TDC_SHAPE(stage->axis.outer, stage->axis.outputs, stage->axis.inner);
        break;
    case TDC_STANDARDISE:
        fputs("standardise", out);
        shape = TDC_SHAPE(stage->standardise.elements);
        break;
    case TDC_RANK:
        fputs("rank among the envs", out);
        shape = (tdc_shape){0};
        break;
    case TDC_HOST:
        fprintf(out, "host code%s  # %s\n",
                on_cuda && !stage->batch.host->on_device
                    ? ", which waits for the GPU and copies both ways"
                    : "",
                stage->label);
        return;
    default: fputs("moments", out); shape = TDC_SHAPE(stage->moments.columns);
    }
    fprintf(out, " -> %s%s%s\n", tdc_type_label(touches[0].access->dtype, &shape).text,
            *stage->label ? "  # " : "", stage->label);
}

static void explain_plan(FILE *out, const char *phase, const tdc_plan *plan)
{
    const tdc_program *program = &plan->program;
    for (int p = 0; p < program->num_passes; p++) {
        const tdc_pass *pass = &program->passes[p];
        fprintf(out, "%s, pass %d of %d, %s\n", phase, p + 1, program->num_passes,
                pass->shared ? "once" : "for each env");
        for (int g = pass->first_group; g < pass->first_group + pass->num_groups; g++)
            for (int s = 0; s < program->groups[g].num_stages; s++) {
                fputs(s ? "    " : "  - ", out);
                explain_stage(out, plan->graph.setup->options.device.kind == TDC_CUDA,
                              &program->stages[program->groups[g].first_stage + s]);
            }
    }
}

static void explain_plans(FILE *out, const tdc_chain *chain)
{
    const tdc_binding *binding = chain->binding;
    if (chain->setup.below) {
        explain_plans(out, chain->setup.below);
        fputs("and around the moves of the next driving transform\n", out);
    }
    const tdc_graph *step = &binding->plans[TDC_STEP]->graph;
    if (step->notes.count) fputs("notes\n", out);
    TDC_EACH (note, step->notes) fprintf(out, "  %s\n", *note);

    for (int phase = 0; phase < TDC_NUM_JOBS; phase++)
        if (binding->plans[phase]) explain_plan(out, tdc_job_name(phase), binding->plans[phase]);
}

static tdc_status explain(FILE *out, const tdc_chain *chain)
{
    fputs(chain->setup.links.count ? "transforms\n" : "no transforms\n", out);
    TDC_EACH (link, chain->setup.links)
        fprintf(out, link->id ? "  %s (%s)\n" : "  %s\n", link->transform->name, link->id);
    const tdc_binding *binding = chain->binding;
    if (!binding) return TDC_OK;
    fprintf(out, "batch size %s on %s\n", tdc_shape_label(&binding->batch_size).text,
            tdc_device_label(chain->setup.options.device).text);
    const tdc_chain *bottom = chain;
    while (bottom->setup.below) bottom = bottom->setup.below;
    TDC_TRY(explain_ports(out, "simulator's keys, for each env", &bottom->binding->raw, chain,
                          TDC_INPUT_SPEC));
    TDC_TRY(explain_ports(out, "outputs", &binding->outputs, chain, TDC_OUTPUT_SPEC));
    TDC_TRY(explain_ports(out, "policy's actions", &binding->policy, chain, TDC_ACTION_SPEC));
    tdc_crossing_explain(out, bottom, chain);
    explain_plans(out, chain);
    return TDC_OK;
}

tdc_status tdc_chain_explain(const tdc_chain *chain, char **text, tdc_error *err)
{
    size_t size;
    *text = NULL;
    FILE *out = open_memstream(text, &size);
    if (!out) return TDC_NO_MEMORY(err);
    bool failed = explain(out, chain) != TDC_OK || ferror(out);
    if (fclose(out) == 0 && !failed && *text) return TDC_OK;
    free(*text);
    *text = NULL;
    return TDC_NO_MEMORY(err);
}
