/* tdchain's side of each micro-benchmark: a loop of calls into the shared library, which
 * micro.py times. Each returns a number that it checks against the peer's. */
#include "tdchain/tdchain.h"

TDC_API int64_t wrap(void *data, int64_t rows, int64_t columns, int64_t calls);
TDC_API int64_t wrap_again(void *data, int64_t rows, int64_t columns, int64_t calls);
TDC_API int64_t borrow(void *data, int64_t rows, int64_t columns, int64_t calls);
TDC_API tdc_dict *make_dict(const char *const *keys, int64_t count);
TDC_API int64_t get(const tdc_dict *dict, const char *key, int64_t calls);
TDC_API int64_t list_keys(const tdc_dict *dict, int64_t calls);
TDC_API int64_t unique(void *data, int64_t rows, int64_t columns, int64_t calls);

static int64_t wrap_once(const tdc_memory *memory)
{
    tdc_tensor tensor;
    if (tdc_tensor_wrap(&tensor, memory, NULL) != TDC_OK) return -1;
    int64_t numel = tensor.numel;
    tdc_tensor_release(&tensor);
    return numel;
}

int64_t wrap(void *data, int64_t rows, int64_t columns, int64_t calls)
{
    int64_t numel = 0;
    while (calls--) numel = wrap_once(&(tdc_memory){data, TDC_F32, TDC_SHAPE(rows, columns)});
    return numel;
}

/* One description serves for every call, as it does for a buffer that is wrapped at each step. */
int64_t wrap_again(void *data, int64_t rows, int64_t columns, int64_t calls)
{
    tdc_memory memory = {data, TDC_F32, TDC_SHAPE(rows, columns)};
    int64_t numel = 0;
    while (calls--) numel = wrap_once(&memory);
    return numel;
}

int64_t borrow(void *data, int64_t rows, int64_t columns, int64_t calls)
{
    int64_t numel = 0;
    while (calls--) {
        tdc_tensor tensor;
        if (tdc_tensor_borrow(&tensor, data, TDC_F32, &TDC_SHAPE(rows, columns), NULL)) return -1;
        numel = tensor.numel;
        tdc_tensor_release(&tensor);
    }
    return numel;
}

tdc_dict *make_dict(const char *const *keys, int64_t count)
{
    tdc_dict *dict;
    tdc_status status = tdc_dict_create(TDC_SHAPE(4), &dict, NULL);
    for (int64_t i = 0; i < count && status == TDC_OK; i++)
        status = tdc_dict_zeros(dict, keys[i], TDC_F32, TDC_SHAPE(4), (tdc_device){0}, NULL);
    if (status == TDC_OK) return dict;
    tdc_dict_destroy(dict);
    return NULL;
}

int64_t get(const tdc_dict *dict, const char *key, int64_t calls)
{
    tdc_key prepared = tdc_key_prepare(key);
    bool found = false;
    while (calls--) found = tdc_dict_find(dict, &prepared) != NULL;
    return found;
}

/* Every key is visited, since the peer builds a list of them. */
int64_t list_keys(const tdc_dict *dict, int64_t calls)
{
    int64_t named = 0;
    while (calls--) {
        const tdc_flat *flat;
        if (tdc_dict_flat(dict, &flat, NULL)) return -1;
        named = 0;
        for (size_t i = 0; i < flat->count; i++) named += flat->leaves[i].key[0] != '\0';
        __asm__ volatile("" : : "r"(named));
    }
    return named;
}

int64_t unique(void *data, int64_t rows, int64_t columns, int64_t calls)
{
    int64_t runs = 0;
    while (calls--) {
        tdc_tensor tensor, values, counts;
        if (tdc_tensor_wrap(&tensor, &(tdc_memory){data, TDC_I64, TDC_SHAPE(rows, columns)},
                            NULL) ||
            tdc_tensor_unique_consecutive(&tensor, columns == 1 ? TDC_FLAT : 0, &values, NULL,
                                          &counts, NULL))
            return -1;
        runs = counts.numel;
        tdc_tensor_release(&values);
        tdc_tensor_release(&counts);
    }
    return runs;
}
