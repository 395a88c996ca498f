#include "config/params.h"

#include <string.h>

#include "config/expression.h"
#include "config/numbers.h"
#include "config/spec.h"

static const char id_name[] = "id", train_only_name[] = "train_only";

/* What every transform takes beside its table, and a simulator does not. */
static bool is_common(const char *name)
{
    return !strcmp(name, id_name) || !strcmp(name, train_only_name) ||
           !strcmp(name, TDC_TARGET_KEY);
}

static const tdc_param *find_param(const tdc_transform *transform, const char *name)
{
    for (size_t i = 0; i < transform->num_params; i++)
        if (strcmp(transform->params[i].name, name) == 0) return &transform->params[i];
    return NULL;
}

static tdc_status check_name(tdc_reader *reader, const tdc_transform *transform,
                             const tdc_arg *args, const tdc_arg *arg, bool in_chain)
{
    if (!arg->name) return TDC_REFUSE(reader, arg->at, "an argument has no name");
    if (tdc_arg_find(args, arg->name) != arg)
        return TDC_REFUSE(reader, arg->at, "the argument \"%s\" is given twice", arg->name);
    if (find_param(transform, arg->name) || (in_chain && is_common(arg->name))) return TDC_OK;
    if (arg->kind == TDC_ARG_NULL && strchr(arg->name, ')'))
        return TDC_REFUSE(reader, arg->at,
                          "\"%.80s\" stands alone after a comma; put the expression in quotes",
                          arg->name);
    /* In {low: 0,5} the 5 is an entry of its own. */
    if (arg->kind == TDC_ARG_NULL && strspn(arg->name, "0123456789"))
        return TDC_REFUSE(reader, arg->at,
                          "\"%.80s\" stands alone after a comma; a number has a "
                          "decimal point and no comma",
                          arg->name);
    if (arg->kind == TDC_ARG_NULL && strpbrk(arg->name, ":="))
        return TDC_REFUSE(reader, arg->at, "\"%.80s\" needs a colon and a space after its name",
                          arg->name);
    tdc_hint hint = {.wanted = arg->name};
    for (size_t i = 0; i < transform->num_params; i++)
        tdc_hint_offer(&hint, transform->params[i].name);
    if (in_chain) {
        tdc_hint_offer(&hint, id_name);
        tdc_hint_offer(&hint, train_only_name);
    }
    return TDC_REFUSE(reader, arg->at, "unknown argument \"%.200s\"%s", arg->name,
                      tdc_hint_text(&hint));
}

static tdc_status read_maybe(tdc_reader *reader, const tdc_arg *arg, int *out)
{
    bool value;
    TDC_TRY(tdc_read_bool(reader, arg, &value));
    *out = value;
    return TDC_OK;
}

static tdc_status read_field(tdc_reader *reader, const tdc_param *param, const tdc_arg *arg,
                             void *field)
{
    switch (param->kind) {
    case TDC_PARAM_BOOL: return tdc_read_bool(reader, arg, field);
    case TDC_PARAM_MAYBE: return read_maybe(reader, arg, field);
    case TDC_PARAM_INT: return tdc_read_int(reader, arg, field);
    case TDC_PARAM_NUMBER: return tdc_read_number(reader, arg, field);
    case TDC_PARAM_ARRAY: return tdc_read_array(reader, arg, field);
    case TDC_PARAM_TEXT: return tdc_read_text(reader, arg, field);
    case TDC_PARAM_PATH: return tdc_read_lasting_path(reader, arg, field);
    case TDC_PARAM_KEY: return tdc_read_key(reader, arg, field);
    case TDC_PARAM_KEYS: return tdc_read_keys(reader, arg, field);
    case TDC_PARAM_DTYPE: return tdc_read_dtype(reader, arg, field);
    case TDC_PARAM_CHOICE: return tdc_read_choice(reader, arg, param->choices, field);
    case TDC_PARAM_EXPRESSION: return tdc_read_expression(reader, arg, field);
    case TDC_PARAM_SHAPE: return tdc_read_shape(reader, arg, field);
    case TDC_PARAM_SHAPES: return tdc_read_shapes(reader, arg, field);
    case TDC_PARAM_SPECS: return tdc_read_leaf_specs(reader, arg, field);
    case TDC_PARAM_BY_KEY: return tdc_read_by_key(reader, arg, field);
    case TDC_PARAM_DTYPES: return tdc_read_dtypes(reader, arg, field);
    case TDC_PARAM_UNUSED:
    case TDC_PARAM_CHAIN: break;
    }
    return TDC_OK;
}

/* `field` starts as zeros. */
static tdc_status set_default(tdc_reader *reader, const tdc_param *param, tdc_position at,
                              void *field)
{
    if (param->text)
        TDC_TRY(read_field(reader, param,
                           &(tdc_arg){.kind = TDC_ARG_TEXT, .text = param->text, .at = at}, field));
    switch (param->kind) {
    case TDC_PARAM_BOOL: *(bool *)field = param->number != 0; break;
    case TDC_PARAM_MAYBE: *(int *)field = -1; break;
    case TDC_PARAM_INT: *(int64_t *)field = (int64_t)param->number; break;
    case TDC_PARAM_NUMBER: *(double *)field = param->number; break;
    case TDC_PARAM_KEYS: ((tdc_keys *)field)->given = false; break;
    default: break;
    }
    return TDC_OK;
}

static tdc_status read_param(tdc_reader *reader, const tdc_param *param, const tdc_arg *args,
                             char *params)
{
    const tdc_arg *arg = tdc_arg_find(args, param->name);
    void *field = params + param->offset;
    /* Python's way to leave a key out would otherwise name one. */
    if (arg && (param->kind == TDC_PARAM_KEY || param->kind == TDC_PARAM_KEYS) &&
        arg->kind == TDC_ARG_TEXT && arg->text && strcmp(arg->text, "None") == 0)
        return tdc_within(reader, param->name, tdc_mismatch(reader, arg, "a key"));
    if (arg && arg->kind != TDC_ARG_NULL)
        return tdc_within(reader, param->name, read_field(reader, param, arg, field));
    if (param->required)
        return TDC_REFUSE(reader, arg ? arg->at : args->at, "the argument \"%s\" is required",
                          param->name);
    return tdc_within(reader, param->name, set_default(reader, param, args->at, field));
}

static tdc_status read_id(tdc_reader *reader, const tdc_arg *arg, const char **id)
{
    if (!arg || arg->kind == TDC_ARG_NULL) return TDC_OK;
    if (arg->kind == TDC_ARG_TEXT) TDC_TRY(tdc_read_key(reader, arg, id));
    return *id && !strchr(*id, '.') ? TDC_OK : tdc_mismatch(reader, arg, "a name without dots");
}

/* One list of a tdc_key_map, if the params start with one and that list was given. */
static const tdc_keys *given_keys(const tdc_link *link, const char *name, size_t offset)
{
    const tdc_param *param = find_param(link->transform, name);
    if (!param || param->kind != TDC_PARAM_KEYS || param->offset != offset) return NULL;
    const tdc_keys *keys = (const void *)((const char *)link->params + offset);
    return keys->given ? keys : NULL;
}

static tdc_status check_key_map(tdc_reader *reader, const tdc_arg *args, const tdc_link *link)
{
    static const struct {
        const char *in, *out;
        size_t in_offset, out_offset;
    } pairs[] = {
        {"in_keys", "out_keys", offsetof(tdc_key_map, in_keys), offsetof(tdc_key_map, out_keys)},
        {"in_keys_inv", "out_keys_inv", offsetof(tdc_key_map, in_keys_inv),
         offsetof(tdc_key_map, out_keys_inv)},
    };
    for (size_t i = 0; i < TDC_COUNTOF(pairs); i++) {
        const tdc_keys *in = given_keys(link, pairs[i].in, pairs[i].in_offset);
        const tdc_keys *out = given_keys(link, pairs[i].out, pairs[i].out_offset);
        if (in && out && in->count != out->count)
            return TDC_REFUSE(reader, tdc_arg_find(args, pairs[i].out)->at,
                              "%s must have as many keys as %s: %zu, not %zu", pairs[i].out,
                              pairs[i].in, in->count, out->count);
    }
    return TDC_OK;
}

tdc_status tdc_read_table(tdc_reader *reader, const tdc_transform *table, const tdc_arg *args,
                          bool in_chain, const void **out)
{
    TDC_EACH (arg, *args) TDC_TRY(check_name(reader, table, args, arg, in_chain));
    char *params = TDC_NEW(reader->arena, char, table->params_size);
    if (!params) return TDC_NO_MEMORY(reader->err);
    *out = params;
    for (size_t i = 0; i < table->num_params; i++)
        TDC_TRY(read_param(reader, &table->params[i], args, params));
    return TDC_OK;
}

tdc_status tdc_read_params(tdc_reader *reader, const tdc_arg *args, tdc_link *link)
{
    const tdc_transform *transform = link->transform;
    TDC_TRY(tdc_read_table(reader, transform, args, true, &link->params));
    TDC_TRY(tdc_within(reader, id_name, read_id(reader, tdc_arg_find(args, id_name), &link->id)));
    const tdc_param train_only = {train_only_name, TDC_PARAM_BOOL, offsetof(tdc_link, train_only)};
    TDC_TRY(read_param(reader, &train_only, args, (char *)link));
    TDC_TRY(check_key_map(reader, args, link));
    if (!transform->check) return TDC_OK;
    /* A check of the user's own need not expect a NULL error. */
    tdc_error unused = {0};
    return tdc_blame(reader, link->at,
                     transform->check(link->params, reader->err ? reader->err : &unused));
}
