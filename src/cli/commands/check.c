#include <stdio.h>
#include <stdlib.h>

#include "../play/rollout.h"

enum { CHAIN, INPUT };

static tdc_status run(const cli_call *call, tdc_error *err)
{
    rollout r = {0};
    char *text = NULL;
    tdc_status status =
        call->operands[INPUT] ? rollout_open(&r, call, err) : cli_load_chain(call, &r.chain, err);
    if (status == TDC_OK) status = tdc_chain_explain(r.chain, &text, err);
    if (status == TDC_OK) fputs(text, stdout);
    free(text);
    rollout_close(&r);
    return status;
}

const cli_command check_command = {
    .name = "check",
    .summary = "Check a chain and describe it, without running it.",
    .details = "Given a rollout, this also checks the chain against its keys, dtypes and shapes,\n"
               "and shows the specs and the fused plan.",
    .operands = {[CHAIN] = "CHAIN.yaml", [INPUT] = "[INPUT]"},
    .loads_chain = true,
    .reads_input = true,
    .run = run,
};
