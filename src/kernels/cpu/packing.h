/* Scattered rows.
 *
 * A kernel call costs as much as dozens of elements, so small rows that lie apart are first packed
 * into a task's scratch, where they go through a group as one block, and are then put back. They
 * keep their spacing there, so the same calls serve. */
#ifndef TDC_KERNELS_CPU_PACKING_H
#define TDC_KERNELS_CPU_PACKING_H

#include "kernels/cpu/executable.h"

/* Find what a compiled group would pack. It packs nothing if its rows are large, or not dense. */
void tdc_compile_packing(tdc_compiler *c, int32_t index);

/* Point their addresses into the scratch, once its size is known. */
void tdc_compile_packed_addresses(tdc_compiler *c);

/* Bring the `count` listed rows that a group reads into `scratch`, and return those it writes. */
void tdc_pack(const tdc_cpu_executable *exe, const tdc_cpu_group *group, char *scratch,
              const int64_t *rows, int64_t count);
void tdc_unpack(const tdc_cpu_executable *exe, const tdc_cpu_group *group, const char *scratch,
                const int64_t *rows, int64_t count);

/* Run a stage that has `copy_bytes` on the listed rows, where they lie. */
void tdc_copy_rows(const tdc_cpu_executable *exe, const tdc_tiling *tiling, const int64_t *rows,
                   int64_t count);

#endif
