/* The memory floor. Like by_hand.c it is compiled for this very CPU. */
#include <string.h>

#include "loops.h"

EXPORTED(tdc_status touch_memory(const uint64_t *read, int64_t read_bytes, void *written,
                                 int64_t written_bytes, uint64_t *updated, int64_t updated_bytes,
                                 int64_t calls))
{
    while (calls--) {
        uint64_t seen = 0;
        for (int64_t i = 0; i < read_bytes / 8; i++) seen ^= read[i];
        for (int64_t i = 0; i < updated_bytes / 8; i++) updated[i] += seen + 1;
        memset(written, (int)(seen % 63), (size_t)written_bytes);
        __asm__ volatile("" : : : "memory");
    }
    return TDC_OK;
}
