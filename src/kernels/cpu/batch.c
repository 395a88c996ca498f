/* Stages on the whole batch, which run when their pass has. */
#include "kernels/cpu/executable.h"

static void rank(const tdc_cpu_executable *exe, const tdc_access *accesses, const uint8_t *mask)
{
    int64_t *total = (int64_t *)exe->bases.items[accesses[0].buffer];
    int64_t *before = (int64_t *)exe->bases.items[accesses[1].buffer], count = 0;
    const char *flags = exe->bases.items[accesses[2].buffer];
    for (int64_t row = 0, rows = exe->program->rows; row < rows; row++) {
        before[row] = count;
        count += (flags[row] != 0) & (!mask || mask[row]);
    }
    *total = count;
}

tdc_status tdc_cpu_run_batch(const tdc_cpu_executable *exe, const tdc_stage *stage,
                             const uint8_t *mask, tdc_error *err)
{
    const tdc_batch_stage *batch = &stage->batch;
    if (stage->kind == TDC_RANK) rank(exe, batch->accesses, mask);
    if (stage->kind != TDC_HOST) return TDC_OK;
    for (int32_t i = 0; i < batch->num_outputs + batch->num_inputs; i++)
        batch->tensors[i].data =
            exe->bases.items[batch->accesses[i].buffer] + batch->accesses[i].offset;
    return tdc_host_call(stage, (tdc_device){0}, mask, NULL, err);
}
