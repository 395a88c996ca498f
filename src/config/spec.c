#include "config/spec.h"

#include <math.h>

#include "chain/binding.h"
#include "config/numbers.h"
#include "kernels/strides.h"

/* In the order of tdc_spec_kind. */
static const char *const types[] = {"unbounded", "bounded", "categorical", "multi_categorical",
                                    "one_hot",   "binary",  NULL};

enum { TYPE, LOW, HIGH, N, SHAPE, DTYPE, ROLE };
static const char *const fields[] = {"type", "low", "high", "n", "shape", "dtype", "role", NULL};

static tdc_status read_role(tdc_reader *reader, const tdc_arg *arg, tdc_role *out)
{
    const char *roles[TDC_ACTION + 2] = {0};
    int index;
    for (tdc_role role = TDC_OBSERVATION; role <= TDC_ACTION; role++)
        roles[role] = tdc_role_name(role);
    TDC_TRY(tdc_read_choice(reader, arg, roles, &index));
    *out = (tdc_role)index;
    return TDC_OK;
}

static tdc_status read_field(tdc_reader *reader, const tdc_arg *arg, int field, int *type,
                             tdc_declaration *into)
{
    switch (field) {
    case TYPE: return tdc_read_choice(reader, arg, types, type);
    case LOW: return tdc_read_array(reader, arg, &into->low);
    case HIGH: return tdc_read_array(reader, arg, &into->high);
    case N: return tdc_read_array(reader, arg, &into->n);
    case SHAPE: into->has_shape = true; return tdc_read_shape(reader, arg, &into->shape);
    case DTYPE: return tdc_read_dtype(reader, arg, &into->dtype);
    default: into->has_role = true; return read_role(reader, arg, &into->role);
    }
}

static tdc_status check_fit(tdc_reader *reader, const tdc_declaration *d, const char *name,
                            const tdc_shape *from, const tdc_shape *to)
{
    return tdc_blame(reader, d->at,
                     tdc_check_broadcast(name, from, to, TDC_ERR_CONFIG, reader->err));
}

static tdc_status check_bounds(tdc_reader *reader, const tdc_declaration *d)
{
    if (!d->low.values || !d->high.values)
        return TDC_REFUSE(reader, d->at,
                          "the type bounded needs low and high; either may be infinite");
    const tdc_shape *lows = &d->low.shape, *highs = &d->high.shape;
    bool more_lows = lows->rank == highs->rank ? tdc_shape_numel(lows) > tdc_shape_numel(highs)
                                               : lows->rank > highs->rank;
    const tdc_shape *larger = more_lows ? lows : highs;
    if (d->has_shape) TDC_TRY(check_fit(reader, d, more_lows ? "low" : "high", larger, &d->shape));
    TDC_TRY(check_fit(reader, d, more_lows ? "high" : "low", more_lows ? highs : lows, larger));
    for (int64_t i = 0; i < tdc_shape_numel(larger); i++) {
        double low = tdc_array_at(&d->low, larger, i), high = tdc_array_at(&d->high, larger, i);
        if (low > high) return TDC_REFUSE(reader, d->at, "low (%g) is above high (%g)", low, high);
    }
    return TDC_OK;
}

static tdc_status check_counts(tdc_reader *reader, const tdc_declaration *d)
{
    if (!d->n.values)
        return d->kind == TDC_BINARY
                   ? TDC_OK
                   : TDC_REFUSE(reader, d->at, "the type %s needs n", types[d->kind]);
    for (int64_t i = 0; i < tdc_shape_numel(&d->n.shape); i++) {
        double n = d->n.values[i];
        if (n < 1 || n > 0x1p53 || n != trunc(n))
            return TDC_REFUSE(reader, d->at, "n must be a positive whole number, not %g", n);
    }
    if (d->kind == TDC_CATEGORICAL || d->kind == TDC_MULTI_CATEGORICAL)
        return d->has_shape ? check_fit(reader, d, "n", &d->n.shape, &d->shape) : TDC_OK;
    if (d->n.shape.rank)
        return TDC_REFUSE(reader, d->at, "the type %s takes a single n", types[d->kind]);
    if (!d->has_shape) return TDC_OK;
    return tdc_blame(reader, d->at,
                     tdc_check_last_dim(&d->shape, *d->n.values, TDC_ERR_CONFIG, reader->err));
}

static tdc_status check_declaration(tdc_reader *reader, const tdc_declaration *d)
{
    if (d->kind != TDC_BOUNDED && (d->low.values || d->high.values))
        return TDC_REFUSE(reader, d->at, "low and high need \"type: bounded\"");
    if (d->kind >= TDC_CATEGORICAL) return check_counts(reader, d);
    if (d->n.values)
        return TDC_REFUSE(reader, d->at, "n needs the type categorical, one_hot or binary");
    return d->kind == TDC_BOUNDED ? check_bounds(reader, d) : TDC_OK;
}

static tdc_status read_declaration(tdc_reader *reader, const tdc_arg *entry, tdc_declaration *into)
{
    if (entry->kind != TDC_ARG_MAP && entry->kind != TDC_ARG_NULL)
        return tdc_mismatch(reader, entry, "fields as {name: value}");
    int type = TDC_UNBOUNDED, field;
    TDC_EACH (arg, *entry) {
        if (!arg->name) return TDC_REFUSE(reader, arg->at, "a field has no name");
        TDC_TRY(tdc_choose(reader, arg->at, "field", arg->name, fields, &field));
        if (arg->kind == TDC_ARG_NULL) continue;
        TDC_TRY(tdc_within(reader, arg->name, read_field(reader, arg, field, &type, into)));
    }
    into->kind = (tdc_spec_kind)type;
    return check_declaration(reader, into);
}

tdc_status tdc_read_spec(tdc_reader *reader, const tdc_arg *spec, tdc_setup *setup)
{
    if (spec->kind != TDC_ARG_MAP)
        return tdc_mismatch(reader, spec, "a map from keys to their fields");
    TDC_EACH (entry, *spec) {
        tdc_declaration declaration = {.at = entry->at};
        TDC_TRY(tdc_read_entry_key(reader, entry, &declaration.key));
        TDC_TRY(tdc_within(reader, entry->name, read_declaration(reader, entry, &declaration)));
        if (TDC_PUSH(&setup->arena, setup->declarations, declaration) < 0)
            return TDC_NO_MEMORY(reader->err);
    }
    return TDC_OK;
}

/* With no data to take them from, the dtype and the shape have TorchRL's defaults. */
static tdc_status read_leaf_spec(tdc_reader *reader, const tdc_arg *entry, tdc_leaf_spec *out)
{
    static const tdc_dtype dtypes[] = {TDC_F32, TDC_F32, TDC_I64, TDC_I64, TDC_BOOL, TDC_I8};
    tdc_declaration d = {.at = entry->at};
    TDC_TRY(read_declaration(reader, entry, &d));
    if (d.has_role) return TDC_REFUSE(reader, d.at, "only the simulator's keys are given a role");
    if (!d.has_shape && d.kind >= TDC_ONE_HOT && d.n.values)
        d.shape = TDC_SHAPE((int64_t)*d.n.values);
    if (!tdc_shape_fits(&d.shape, 8))
        return TDC_REFUSE(reader, d.at, "the shape %s is too large",
                          tdc_shape_label(&d.shape).text);
    tdc_port port = {out->key, TDC_OBSERVATION, d.dtype ? d.dtype : dtypes[d.kind], d.shape};
    TDC_TRY(tdc_blame(reader, d.at, tdc_port_declare(reader->arena, &port, &d, reader->err)));
    *out = port.spec ? *port.spec : (tdc_leaf_spec){port.key,   TDC_UNBOUNDED, port.dtype,
                                                    port.shape, -INFINITY,     INFINITY};
    return TDC_OK;
}

tdc_status tdc_read_leaf_specs(tdc_reader *reader, const tdc_arg *map, tdc_leaf_specs *out)
{
    if (map->kind != TDC_ARG_MAP)
        return tdc_mismatch(reader, map, "a map from keys to their fields");
    tdc_leaf_spec *leaves = TDC_NEW(reader->arena, tdc_leaf_spec, map->count);
    if (!leaves) return TDC_NO_MEMORY(reader->err);
    for (size_t i = 0; i < map->count; i++) {
        const tdc_arg *entry = &map->items[i];
        TDC_TRY(tdc_read_entry_key(reader, entry, &leaves[i].key));
        TDC_TRY(tdc_within(reader, entry->name, read_leaf_spec(reader, entry, &leaves[i])));
    }
    *out = (tdc_leaf_specs){leaves, map->count};
    return TDC_OK;
}
