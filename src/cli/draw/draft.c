#include "draft.h"

#include <stdlib.h>

#include "../../formats/interrupt.h"

tdc_status draft_open(draft *d, tdc_error *err)
{
    *d = (draft){0};
    d->stream = open_memstream(&d->bytes, &d->size);
    if (!d->stream) return NO_MEMORY(err);
    return TDC_OK;
}

void draft_close(draft *d)
{
    if (d->stream) fclose(d->stream);
    free(d->bytes);
    *d = (draft){0};
}

tdc_status draft_flush(draft *d, tdc_error *err)
{
    if (fflush(d->stream) != 0 || ferror(d->stream)) return NO_MEMORY(err);
    return TDC_OK;
}

tdc_status draft_save(draft *d, const char *path, tdc_error *err)
{
    TDC_TRY(draft_flush(d, err));
    TDC_TRY(interrupt_check(err));
    tdc_output output;
    TDC_TRY(about(path, tdc_output_open(&output, path, err), err));
    tdc_status status = tdc_output_write(&output, d->bytes, d->size, err);
    return about(path, tdc_output_close(&output, status, err), err);
}
