/* Copies of a few bytes, for which a call to memcpy would cost more than the copy. */
#ifndef TDC_KERNELS_CPU_SHORT_COPY_H
#define TDC_KERNELS_CPU_SHORT_COPY_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* Copy `size` bytes from each end, which is all of them when there are at most twice as many. */
#define TDC_COPY_ENDS(size)                                                                        \
    (memcpy(to, from, size), memcpy(to + bytes - (size), from + bytes - (size), size))

/* memcpy of at least one byte, without the call when there are few. */
static inline void tdc_copy_bytes(char *to, const char *from, int64_t bytes)
{
    if (bytes > 32)
        memcpy(to, from, (size_t)bytes);
    else if (bytes >= 16)
        TDC_COPY_ENDS(16);
    else if (bytes >= 8)
        TDC_COPY_ENDS(8);
    else if (bytes >= 4)
        TDC_COPY_ENDS(4);
    else if (bytes >= 2)
        TDC_COPY_ENDS(2);
    else
        *to = *from;
}

/* One end of a copy of lines: the first ones, or those that a list numbers. */
typedef struct tdc_lines {
    char *data;
    int64_t pitch;
    bool listed;
} tdc_lines;

/* With a `piece`, each line is copied as that many bytes from each end. */
INLINE void tdc_copy_lines_as(tdc_lines a, tdc_lines b, const int64_t *list, int64_t count,
                              int64_t bytes, size_t piece)
{
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < count; i++)
    {
        char *to = a.data + (a.listed ? list[i] : i) * a.pitch;
        const char *from = b.data + (b.listed ? list[i] : i) * b.pitch;
        if (piece)
            TDC_COPY_ENDS(piece);
        else
            memcpy(to, from, (size_t)bytes);
    }
}

INLINE void tdc_copy_lines(tdc_lines to, tdc_lines from, const int64_t *list, int64_t count,
                           int64_t bytes)
{
    if (bytes == 1)
        tdc_copy_lines_as(to, from, list, count, 1, 0);
    else if (bytes < 4)
        tdc_copy_lines_as(to, from, list, count, bytes, 2);
    else if (bytes == 4)
        tdc_copy_lines_as(to, from, list, count, 4, 0);
    else if (bytes < 8)
        tdc_copy_lines_as(to, from, list, count, bytes, 4);
    else if (bytes == 8)
        tdc_copy_lines_as(to, from, list, count, 8, 0);
    else if (bytes <= 16)
        tdc_copy_lines_as(to, from, list, count, bytes, 8);
    else if (bytes <= 32)
        tdc_copy_lines_as(to, from, list, count, bytes, 16);
    else if (bytes <= 64)
        tdc_copy_lines_as(to, from, list, count, bytes, 32);
    else
        tdc_copy_lines_as(to, from, list, count, bytes, 0);
}

#endif
