/* Operations that rearrange keys over the same leaves. */
#include "tensordict/map.h"

tdc_status tdc_dict_share(const tdc_dict *dict, tdc_dict **out, tdc_error *err)
{
    tdc_mapping mapping = tdc_mapping_of(dict);
    return tdc_dict_map(&mapping, out, err);
}

/* Sorted by path_order, and with no key that lies within another. */
typedef struct key_list {
    const char **keys;
    size_t count;
} key_list;

/* Like strcmp, but a group is followed at once by what it holds. */
static int path_order(const void *left, const void *right)
{
    const unsigned char *a = *(const void *const *)left, *b = *(const void *const *)right;
    while (*a && *a == *b) a++, b++;
    return (*a == '.' ? 1 : 2 * *a) - (*b == '.' ? 1 : 2 * *b);
}

static int unless_related(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    return tdc_key_within(a, b) || tdc_key_within(b, a) ? 0 : path_order(left, right);
}

static bool is_selected(const void *context, const char *key)
{
    const key_list *list = context;
    return bsearch(&key, list->keys, list->count, sizeof key, unless_related);
}

tdc_status tdc_dict_select(const tdc_dict *dict, const char *const *keys, size_t count,
                           tdc_dict **out, tdc_error *err)
{
    *out = NULL;
    for (size_t i = 0; i < count; i++)
        if (!tdc_dict_has(dict, keys[i])) return tdc_dict_fail_missing(dict, keys[i], err);
    key_list list = {calloc(count + 1, sizeof *keys)};
    if (!list.keys) return TDC_NO_MEMORY(err);
    for (size_t i = 0; i < count; i++) list.keys[i] = keys[i];
    qsort(list.keys, count, sizeof *keys, path_order);
    for (size_t i = 0; i < count; i++)
        if (!list.count || !tdc_key_within(list.keys[i], list.keys[list.count - 1]))
            list.keys[list.count++] = list.keys[i];
    tdc_mapping mapping = tdc_mapping_of(dict);
    mapping.keep = is_selected;
    mapping.context = &list;
    tdc_status status = tdc_dict_map(&mapping, out, err);
    free(list.keys);
    return status;
}

tdc_status tdc_dict_exclude(const tdc_dict *dict, const char *const *keys, size_t count,
                            tdc_dict **out, tdc_error *err)
{
    TDC_TRY(tdc_dict_share(dict, out, err));
    for (size_t i = 0; i < count; i++) tdc_dict_remove(*out, keys[i]);
    return TDC_OK;
}

static tdc_status check_merge(void *dict, const char *key, const tdc_member *member, tdc_error *err)
{
    if (!member->group) return tdc_dict_check_place(dict, key, &member->tensor.shape, false, err);
    if (tdc_dict_group(dict, key)) return TDC_OK;
    return tdc_dict_check_place(dict, key, &member->group->batch_size, true, err);
}

static tdc_status merge(void *dict, const char *key, const tdc_member *member, tdc_error *err)
{
    if (!member->group) return tdc_dict_set(dict, key, &member->tensor, err);
    if (tdc_dict_group(dict, key)) return TDC_OK;
    tdc_dict *group;
    TDC_TRY(tdc_dict_add_group(dict, key, member->group->batch_size, &group, err));
    tdc_dict_copy_names(group, 0, member->group, 0);
    return TDC_OK;
}

static const tdc_dict *root_of(const tdc_dict *dict)
{
    return dict->parent ? root_of(dict->parent) : dict;
}

tdc_status tdc_dict_update(tdc_dict *dict, const tdc_dict *source, tdc_error *err)
{
    /* A snapshot, because the walk must not see its own edits. */
    tdc_dict *snapshot = NULL;
    if (root_of(dict) == root_of(source)) TDC_TRY(tdc_dict_share(source, &snapshot, err));
    if (snapshot) source = snapshot;
    tdc_status status = tdc_dict_each(source, check_merge, dict, err);
    if (status == TDC_OK) status = tdc_dict_each(source, merge, dict, err);
    tdc_dict_destroy(snapshot);
    return status;
}

typedef struct respelling {
    const char *from, *to;
    tdc_dict *out;
} respelling;

static tdc_status respell_leaf(void *context, const char *key, const tdc_member *member,
                               tdc_error *err)
{
    if (member->group) return TDC_OK;
    const respelling *job = context;
    /* One byte past the limit, for tdc_dict_set to refuse. */
    char spelled[TDC_MAX_KEY_BYTES + 2] = {0};
    size_t used = 0, from_bytes = strlen(job->from);
    for (const char *rest = key; *rest && used <= TDC_MAX_KEY_BYTES;) {
        bool found = strncmp(rest, job->from, from_bytes) == 0;
        size_t bytes = found ? strnlen(job->to, TDC_MAX_KEY_BYTES + 1 - used) : 1;
        memcpy(spelled + used, found ? job->to : rest, bytes);
        used += bytes;
        rest += found ? from_bytes : 1;
    }
    if (tdc_dict_has(job->out, spelled))
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%s\" would collide with another key as \"%s\"", key,
                        spelled);
    return tdc_dict_set(job->out, spelled, &member->tensor, err);
}

static tdc_status respell(const tdc_dict *dict, const char *from, const char *to, tdc_dict **out,
                          tdc_error *err)
{
    *out = NULL;
    if (!*from || !*to) return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the separator is empty");
    TDC_TRY(tdc_dict_create(dict->batch_size, out, err));
    tdc_dict_copy_names(*out, 0, dict, 0);
    return tdc_dict_settle(tdc_dict_each(dict, respell_leaf, &(respelling){from, to, *out}, err),
                           out);
}

tdc_status tdc_dict_flatten_keys(const tdc_dict *dict, const char *separator, tdc_dict **out,
                                 tdc_error *err)
{
    return respell(dict, ".", separator ? separator : ".", out, err);
}

tdc_status tdc_dict_unflatten_keys(const tdc_dict *dict, const char *separator, tdc_dict **out,
                                   tdc_error *err)
{
    return respell(dict, separator ? separator : ".", ".", out, err);
}
