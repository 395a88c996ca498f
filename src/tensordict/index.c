/* The cached flat index: full keys, single-probe look-up and the layout id. */
#include "base/error.h"
#include "tensordict/dict.h"

/* Indexing a leaf costs about as much as this many look-ups gain by the index. */
enum { WALKS_PER_LEAF = 8 };

typedef struct tdc_indexed {
    const tdc_tensor *tensor;
    UT_hash_handle hh;
} tdc_indexed;

/* Walks the tree twice: to measure it while `leaves` is NULL, and then to fill it in. */
typedef struct collector {
    tdc_leaf *leaves;
    char *text;
    size_t count, text_bytes;
    char path[TDC_MAX_KEY_BYTES + 1];
} collector;

static void collect(collector *c, const tdc_dict *dict, size_t prefix)
{
    for (const tdc_member *member = dict->members; member; member = member->hh.next) {
        size_t end = prefix + member->hh.keylen;
        memcpy(c->path + prefix, member->name, member->hh.keylen);
        c->path[end] = member->group ? '.' : '\0';
        if (member->group) {
            collect(c, member->group, end + 1);
            continue;
        }
        if (c->leaves)
            c->leaves[c->count] =
                (tdc_leaf){memcpy(c->text + c->text_bytes, c->path, end + 1), &member->tensor};
        c->count++;
        c->text_bytes += end + 1;
    }
}

__extension__ typedef unsigned __int128 wide_hash;

/* Both steps can be undone, so nothing that was mixed in before is lost. */
static void mix(wide_hash *hash, uint64_t word)
{
    *hash = (*hash ^ word) * ((wide_hash)0x2360ed051fc65da4 << 64 | 0x4385df649fccf645);
    *hash ^= *hash >> 64;
}

static void mix_dims(wide_hash *hash, int32_t rank, const int64_t *dims)
{
    mix(hash, (uint64_t)rank);
    for (int d = 0; d < rank; d++) mix(hash, (uint64_t)dims[d]);
}

/* Eight bytes at a time. Only the last word starts with a zero. */
static void mix_text(wide_hash *hash, const char *text)
{
    uint64_t word = 0;
    for (; *text; text++) {
        word = word << 8 | (unsigned char)*text;
        if (word >> 56) mix(hash, word), word = 0;
    }
    mix(hash, word);
}

static tdc_layout_id layout_of(const tdc_shape *batch_size, const tdc_flat *flat)
{
    wide_hash hash = (wide_hash)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
    mix_dims(&hash, batch_size->rank, batch_size->dims);
    for (size_t i = 0; i < flat->count; i++) {
        const tdc_tensor *tensor = flat->sorted[i].tensor;
        mix_text(&hash, flat->sorted[i].key);
        mix(&hash, tensor->dtype);
        mix(&hash, (uint64_t)tensor->device.kind << 32 | (uint32_t)tensor->device.index);
        mix_dims(&hash, tensor->shape.rank, tensor->shape.dims);
        mix_dims(&hash, tensor->shape.rank, tensor->strides);
    }
    return (tdc_layout_id){(uint64_t)hash, (uint64_t)(hash >> 64)};
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const tdc_leaf *)a)->key, ((const tdc_leaf *)b)->key);
}

static void destroy_index(tdc_index *index)
{
    HASH_CLEAR(hh, index->table);
    free(index);
}

/* One block holds the index, its table's items, both lists of leaves and the keys' text. */
static tdc_index *build_index(const tdc_dict *dict)
{
    collector c = {0};
    collect(&c, dict, 0);
    size_t count = c.count, leaf_bytes = sizeof(tdc_indexed) + 2 * sizeof(tdc_leaf);
    tdc_index *index = calloc(1, sizeof *index + count * leaf_bytes + c.text_bytes);
    if (!index) return NULL;
    tdc_indexed *items = (tdc_indexed *)(index + 1);
    tdc_leaf *leaves = (tdc_leaf *)(items + count), *sorted = leaves + count;
    c = (collector){.leaves = leaves, .text = (char *)(sorted + count)};
    collect(&c, dict, 0);
    qsort(memcpy(sorted, leaves, count * sizeof *leaves), count, sizeof *leaves, by_key);
    index->flat = (tdc_flat){.count = count, .leaves = leaves, .sorted = sorted};
    index->flat.layout = layout_of(&dict->batch_size, &index->flat);
    for (size_t i = 0; i < c.count; i++) {
        items[i].tensor = leaves[i].tensor;
        HASH_ADD_KEYPTR(hh, index->table, leaves[i].key, strlen(leaves[i].key), &items[i]);
        if (!TDC_HASH_ADDED(&items[i])) {
            destroy_index(index);
            return NULL;
        }
    }
    return index;
}

/* The cache is no part of a dictionary's value, so a reader may fill it. */
static tdc_index *index_of(const tdc_dict *dict)
{
    tdc_index *published = atomic_load(&dict->index);
    if (published) return published;
    tdc_index *built = build_index(dict);
    if (!built || atomic_compare_exchange_strong(&((tdc_dict *)dict)->index, &published, built))
        return built;
    destroy_index(built);
    return published;
}

void tdc_dict_invalidate(tdc_dict *dict)
{
    for (; dict; dict = dict->parent) {
        tdc_index *index = atomic_load_explicit(&dict->index, memory_order_relaxed);
        if (!index) continue;
        dict->patience = (long)(WALKS_PER_LEAF * index->flat.count);
        dict->index = NULL;
        destroy_index(index);
    }
}

tdc_status tdc_dict_flat(const tdc_dict *dict, const tdc_flat **flat, tdc_error *err)
{
    *flat = (const tdc_flat *)index_of(dict);
    return *flat ? TDC_OK : TDC_NO_MEMORY(err);
}

tdc_key tdc_key_prepare(const char *path)
{
    tdc_key key = {.path = path, .length = (uint32_t)strlen(path)};
    HASH_VALUE(path, key.length, key.hash);
    return key;
}

/* Rebuilding after every edit would make a loop of gets and sets quadratic, so for a while the
 * levels are walked instead. They also answer when there is no memory for an index. */
__attribute__((noinline)) static const tdc_tensor *find_unindexed(const tdc_dict *dict,
                                                                  const tdc_key *key)
{
    if (atomic_fetch_sub(&((tdc_dict *)dict)->patience, 1) <= 0) index_of(dict);
    const tdc_member *member = tdc_dict_walk(dict, key->path);
    return member && !member->group ? &member->tensor : NULL;
}

const tdc_tensor *tdc_dict_find(const tdc_dict *dict, const tdc_key *key)
{
    const tdc_index *index = (const tdc_index *)tdc_dict_cached(dict);
    if (!index) return find_unindexed(dict, key);
    tdc_indexed *item;
    HASH_FIND_BYHASHVALUE(hh, index->table, key->path, key->length, key->hash, item);
    return item ? item->tensor : NULL;
}

const tdc_tensor *tdc_dict_get(const tdc_dict *dict, const char *key)
{
    tdc_key prepared = tdc_key_prepare(key);
    return tdc_dict_find(dict, &prepared);
}

tdc_status tdc_dict_fail_missing(const tdc_dict *dict, const char *key, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(dict, &flat, err));
    tdc_hint hint = {.wanted = key};
    for (size_t i = 0; i < flat->count; i++) tdc_hint_offer(&hint, flat->sorted[i].key);
    return TDC_FAIL(err, TDC_ERR_LAYOUT, "no key \"%s\"%s", key, tdc_hint_text(&hint));
}

tdc_status tdc_dict_require(const tdc_dict *dict, const char *key, const tdc_tensor **tensor,
                            tdc_error *err)
{
    const tdc_member *member = tdc_dict_walk(dict, key);
    *tensor = member && !member->group ? &member->tensor : NULL;
    if (!member) return tdc_dict_fail_missing(dict, key, err);
    if (member->group)
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%s\" is a group of keys, not a tensor", key);
    return TDC_OK;
}
