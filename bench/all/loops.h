/* The C side of the table, which native.py loads. A loop ends in a number of calls and an error. */
#ifndef TDC_BENCH_LOOPS_H
#define TDC_BENCH_LOOPS_H

#include "tdchain/tdchain.h"

/* Nothing in C calls these, so each is declared where it is defined. */
#define EXPORTED(declaration)                                                                      \
    TDC_API declaration;                                                                           \
    declaration

#endif
