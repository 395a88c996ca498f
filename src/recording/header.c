/* A recording's header: what it takes to make the same env again. */
#include <stdio.h>
#include <string.h>

#include "chain/saved.h"
#include "io/output.h"
#include "recording/layout.h"

/* The fields of "settings", and of a key's entry under "key". */
enum { SEED, FIRST_ENV, MODE, AUTORESET, NUM_SETTINGS };
enum { ROLE, KIND, NUM_TRAITS };

/* ---- Out ---- */

static tdc_status put(tdc_dict *header, const char *key, const void *data, tdc_dtype dtype,
                      tdc_shape shape, tdc_error *err)
{
    tdc_tensor view;
    TDC_TRY(tdc_tensor_wrap(&view, &(tdc_memory){(void *)data, dtype, shape}, err));
    return tdc_saved_put(header, key, &view, err);
}

static tdc_status put_bound(tdc_dict *header, const char *group, const tdc_port *port,
                            const double *all, const double *each, tdc_error *err)
{
    return put(header, tdc_path_of("%s.%s", group, port->key).text, each ? each : all, TDC_F64,
               each ? port->shape : (tdc_shape){0}, err);
}

static tdc_status put_port(tdc_dict *header, const tdc_port *port, tdc_error *err)
{
    const tdc_leaf_spec *spec = port->spec;
    int64_t traits[] = {[ROLE] = port->role, [KIND] = spec ? spec->kind : TDC_UNBOUNDED};
    TDC_TRY(put(header, tdc_path_of("key.%s", port->key).text, traits, TDC_I64,
                TDC_SHAPE(NUM_TRAITS), err));
    if (!spec) return TDC_OK;
    TDC_TRY(put_bound(header, "low", port, &spec->low, spec->lows, err));
    TDC_TRY(put_bound(header, "high", port, &spec->high, spec->highs, err));
    if (!spec->mask_key) return TDC_OK;
    return put(header, tdc_path_of("mask_key.%s", port->key).text, spec->mask_key, TDC_U8,
               TDC_SHAPE((int64_t)strlen(spec->mask_key) + 1), err);
}

static tdc_status fill(tdc_dict *header, const tdc_table *tables, const tdc_chain *chain,
                       const tdc_chain *bottom, tdc_error *err)
{
    const tdc_setup *setup = &chain->setup;
    int64_t settings[] = {[SEED] = (int64_t)setup->options.seed,
                          [FIRST_ENV] = setup->options.first_env,
                          [MODE] = chain->binding->mode,
                          [AUTORESET] = setup->autoreset};
    TDC_TRY(put(header, "settings", settings, TDC_I64, TDC_SHAPE(NUM_SETTINGS), err));
    TDC_EACH (port, bottom->binding->raw) TDC_TRY(put_port(header, port, err));
    TDC_EACH (import, setup->imports)
        TDC_TRY(put(header, tdc_path_of("array.%s", import->name).text, import->array.values,
                    TDC_F64, import->array.shape, err));
    for (int table = 0; table < TDC_NUM_TABLES; table++)
        TDC_EACH (column, tables[table].columns) {
            tdc_memory none;
            TDC_TRY(tdc_column_memory(column, 0, &none, err));
            TDC_TRY(tdc_dict_wrap(header, column->name, &none, err));
        }
    return TDC_OK;
}

tdc_status tdc_header_save(const char *folder, const tdc_table *tables, const tdc_chain *chain,
                           const tdc_chain *bottom, const tdc_record_options *options,
                           tdc_error *err)
{
    const tdc_codec *codec = options->codec;
    tdc_label version = tdc_label_of("%d", TDC_RECORDING_VERSION);
    tdc_attribute attributes[4] = {{"recording_version", version.text}, {"tdchain", TDC_VERSION}};
    tdc_metadata metadata = {.attributes = attributes, .num_attributes = 2};
    if (chain->setup.text)
        attributes[metadata.num_attributes++] = (tdc_attribute){"chain", chain->setup.text};
    if (codec) attributes[metadata.num_attributes++] = (tdc_attribute){"codec", codec->name};
    tdc_dict *header;
    TDC_TRY(tdc_dict_create((tdc_shape){0}, &header, err));
    tdc_status status = fill(header, tables, chain, bottom, err);
    /* The directory is new, so its own name must reach the disk too. */
    tdc_file_path parent;
    snprintf(parent.text, sizeof parent.text, "%s/..", folder);
    if (status == TDC_OK && options->sync) status = tdc_sync_folder(parent.text, err);
    if (status == TDC_OK)
        status = tdc_chunk_save(header, &metadata, folder, TDC_HEADER, options->sync, err);
    tdc_dict_destroy(header);
    return status;
}

/* ---- In ---- */

static tdc_status get_bound(const tdc_dict *header, const char *group, const tdc_leaf_spec *leaf,
                            double *all, const double **each, tdc_error *err)
{
    const tdc_tensor *bound = tdc_dict_get(header, tdc_path_of("%s.%s", group, leaf->key).text);
    const double *values = tdc_tensor_f64(bound);
    if (values && bound->shape.rank == 0)
        *all = *values;
    else if (bound && bound->dtype == TDC_F64 && tdc_shape_equal(&bound->shape, &leaf->shape))
        *each = values;
    else
        return TDC_DAMAGED(err, "\"%s.%s\" is no bound", group, leaf->key);
    return TDC_OK;
}

static int64_t categories_to(double high)
{
    return high >= 0 && high < 0x1p62 ? (int64_t)high + 1 : 0;
}

static tdc_status get_spec(const tdc_dict *header, tdc_arena *arena, tdc_leaf_spec *leaf,
                           tdc_error *err)
{
    TDC_TRY(get_bound(header, "low", leaf, &leaf->low, &leaf->lows, err));
    TDC_TRY(get_bound(header, "high", leaf, &leaf->high, &leaf->highs, err));
    const tdc_tensor *mask = tdc_dict_get(header, tdc_path_of("mask_key.%s", leaf->key).text);
    leaf->mask_key = (const char *)tdc_tensor_u8(mask);
    if (leaf->mask_key && !memchr(leaf->mask_key, 0, (size_t)mask->numel))
        return TDC_DAMAGED(err, "\"mask_key.%s\" has no end", leaf->key);
    leaf->n = categories_to(leaf->high);
    if (leaf->kind != TDC_MULTI_CATEGORICAL) return TDC_OK;
    int64_t numel = tdc_shape_numel(&leaf->shape), *nvec = TDC_NEW(arena, int64_t, numel);
    if (!nvec) return TDC_NO_MEMORY(err);
    for (int64_t i = 0; i < numel; i++) nvec[i] = categories_to(tdc_leaf_spec_high(leaf, i));
    leaf->nvec = nvec;
    return TDC_OK;
}

static tdc_status apply_key(const tdc_dict *header, const tdc_leaf *start, tdc_chain *chain,
                            tdc_spec *spec, tdc_error *err)
{
    const int64_t *traits;
    TDC_TRY(
        tdc_read_numbers(header, tdc_path_of("key.%s", start->key).text, NUM_TRAITS, &traits, err));
    TDC_TRY(tdc_chain_set_role(chain, start->key, (tdc_role)traits[ROLE], err));
    if (traits[KIND] == TDC_UNBOUNDED) return TDC_OK;
    tdc_leaf_spec leaf = {start->key, (tdc_spec_kind)traits[KIND], start->tensor->dtype};
    int outer = tdc_dict_get(header, "mask." TDC_MASK_KEY)->shape.rank;
    TDC_TRY(tdc_shape_rebatch(&start->tensor->shape, outer, &(tdc_shape){0}, &leaf.shape, err));
    TDC_TRY(get_spec(header, &chain->setup.arena, &leaf, err));
    return tdc_spec_add(spec, &leaf, err);
}

static tdc_status apply_keys(const tdc_dict *header, tdc_chain *chain, tdc_spec *spec,
                             tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(tdc_dict_group(header, tdc_table_name(TDC_START)), &flat, err));
    for (size_t i = 0; i < flat->count; i++)
        TDC_TRY(apply_key(header, &flat->sorted[i], chain, spec, err));
    return tdc_chain_declare(chain, spec, err);
}

tdc_status tdc_header_apply(const tdc_dict *header, tdc_chain *chain, tdc_error *err)
{
    const int64_t *settings;
    tdc_spec *spec;
    TDC_TRY(tdc_read_numbers(header, "settings", NUM_SETTINGS, &settings, err));
    TDC_TRY(tdc_chain_set_autoreset(chain, (tdc_autoreset)settings[AUTORESET], err));
    TDC_TRY(tdc_chain_set_mode(chain, (tdc_mode)settings[MODE], err));
    chain->setup.options.seed = (uint64_t)settings[SEED];
    chain->setup.options.first_env = settings[FIRST_ENV];
    TDC_TRY(tdc_spec_create(NULL, 0, &spec, err));
    tdc_status status = apply_keys(header, chain, spec, err);
    tdc_spec_destroy(spec);
    return status;
}

tdc_autoreset tdc_header_autoreset(const tdc_dict *header)
{
    const int64_t *settings;
    bool stated = tdc_read_numbers(header, "settings", NUM_SETTINGS, &settings, NULL) == TDC_OK;
    return stated ? (tdc_autoreset)settings[AUTORESET] : TDC_AUTORESET_DISABLED;
}
