/* Nested mappings of arrays, as dictionaries of the library.
 *
 * An input remembers what it read last. While keys and layouts stay the same, a read only compares
 * them and swaps the data pointers. */
#ifndef TDC_PYTHON_INPUT_H
#define TDC_PYTHON_INPUT_H

#include "arrays.h"

/* An array or a mapping, in depth-first order. */
typedef struct item {
    PyObject *name;
    int depth;
    bool is_group;
    void **pointer; /* Where the dictionary keeps the array's address. */
    loan loan;
} item;

/* All zeros is one that has read nothing. */
typedef struct input {
    tdc_dict *dict; /* Over the arrays, from a read until the release. */
    array_kind kind;
    size_t bytes;
    item *items;
    size_t count, capacity;
    bool lends;   /* The tensors of `dict` keep their arrays alive, if those can be written. */
    bool changed; /* The items are no longer those of `dict`. */
} input;

/* Borrow the arrays of `mapping`. With no `batch_size` it is their first `batch_rank` dims. Release
 * the input afterwards, whether this succeeds or not. */
bool input_read(input *in, PyObject *mapping, const tdc_shape *batch_size, int batch_rank,
                PyObject *stream);

/* Refuse an input that has an array which cannot be written. */
bool input_check_writable(const input *in);

/* Give the arrays back. */
void input_release(input *in);

void input_destroy(input *in);

#endif
