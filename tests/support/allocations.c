/* The linker sends allocations here, to be counted or refused. */
#include <stdatomic.h>

#include "support/check.h"

static atomic_long made, doomed = -1;

long allocations(void)
{
    return made;
}

/* Relaxed, since an ordering between threads here would hide their races from ThreadSanitizer. */
static bool is_doomed(void)
{
    return atomic_fetch_add_explicit(&made, 1, memory_order_relaxed) ==
           atomic_load_explicit(&doomed, memory_order_relaxed);
}

#define WRAP(name, parameters, arguments)                                                          \
    void *real_##name parameters __asm__("__real_" #name);                                         \
    void *wrap_##name parameters __asm__("__wrap_" #name);                                         \
    void *wrap_##name parameters                                                                   \
    {                                                                                              \
        return is_doomed() ? NULL : real_##name arguments;                                         \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))

void check_allocation_failures(tdc_status (*scenario)(void))
{
    for (long nth = 0;; nth++) {
        doomed = made + nth;
        tdc_status status = scenario();
        bool reached = made > doomed;
        doomed = -1;
        if (!reached) {
            ok(status);
            assert_true(nth > 0);
            return;
        }
        /* A look-up does without its index, so some failures are absorbed. */
        if (status != TDC_OK) refused(status, TDC_ERR_NOMEM, "memory");
    }
}
