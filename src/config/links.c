#include "config/links.h"

#include <string.h>

#include "config/names.h"
#include "config/params.h"
#include "config/values.h"
#include "tensordict/dict.h"

static tdc_status read_list(tdc_reader *reader, const tdc_arg *list, int depth, tdc_setup *setup);

/* The caller's own transforms, then the built-in ones, then NULL. */
static const tdc_transform *transform_at(const tdc_chain_options *options, size_t index)
{
    if (index < options->num_transforms) return options->transforms[index];
    return tdc_transform_at(index - options->num_transforms);
}

static tdc_status find_transform(const tdc_chain_options *options, const char *name,
                                 const tdc_transform **out, tdc_error *err)
{
    for (size_t i = 0; (*out = transform_at(options, i)); i++)
        if (strcmp((*out)->name, name) == 0) return TDC_OK;
    tdc_hint hint = {.wanted = name};
    for (size_t i = 0; transform_at(options, i); i++)
        tdc_hint_offer(&hint, transform_at(options, i)->name);
    return TDC_FAIL(err, TDC_ERR_CONFIG, "unknown transform \"%.200s\"%s", name,
                    tdc_hint_text(&hint));
}

tdc_status tdc_transform_find(const char *name, const tdc_transform **out, tdc_error *err)
{
    return find_transform(&(tdc_chain_options){0}, name, out, err);
}

tdc_status tdc_choose_autoreset(tdc_reader *reader, tdc_position at, tdc_autoreset autoreset,
                                tdc_setup *setup)
{
    if (setup->autoreset && setup->autoreset != autoreset)
        return TDC_REFUSE(reader, at, "the chain has another reset convention already");
    setup->autoreset = autoreset;
    return TDC_OK;
}

/* `args` is a map or a null, and has the position of the transform. */
static tdc_status read_link(tdc_reader *reader, const char *name, const tdc_arg *args, int depth,
                            tdc_setup *setup)
{
    tdc_link link = {.at = args->at};
    TDC_TRY(tdc_blame(reader, link.at,
                      find_transform(&setup->options, name, &link.transform, reader->err)));
    if (args->kind != TDC_ARG_MAP && args->kind != TDC_ARG_NULL)
        return tdc_within(reader, name, tdc_mismatch(reader, args, "arguments as {name: value}"));
    TDC_TRY(tdc_within(reader, name, tdc_read_params(reader, args, &link)));
    if (link.transform->autoreset)
        TDC_TRY(tdc_within(
            reader, name, tdc_choose_autoreset(reader, link.at, link.transform->autoreset, setup)));
    bool replaced = false;
    int32_t first = setup->links.count;
    for (size_t i = 0; i < link.transform->num_params; i++) {
        const tdc_param *param = &link.transform->params[i];
        if (param->kind != TDC_PARAM_CHAIN) continue;
        const tdc_arg *inner = tdc_arg_find(args, param->name);
        if (inner) TDC_TRY(read_list(reader, inner, depth + 1, setup));
        replaced = true;
    }
    for (int32_t i = first; i < setup->links.count; i++)
        setup->links.items[i].train_only |= link.train_only;
    if (replaced) return TDC_OK;
    if (setup->links.count == TDC_MAX_TRANSFORMS)
        return TDC_REFUSE(reader, link.at, "the chain is past the limit of %d transforms",
                          TDC_MAX_TRANSFORMS);
    return TDC_PUSH(&setup->arena, setup->links, link) < 0 ? TDC_NO_MEMORY(reader->err) : TDC_OK;
}

static tdc_status read_item(tdc_reader *reader, const tdc_arg *item, int depth, tdc_setup *setup)
{
    if (item->kind == TDC_ARG_TEXT && item->text)
        return read_link(reader, item->text, &(tdc_arg){.at = item->at}, depth, setup);
    if (item->kind != TDC_ARG_MAP || item->count == 0 || !item->items->name)
        return tdc_mismatch(reader, item, "a transform");
    const tdc_arg *target = tdc_arg_find(item, TDC_TARGET_KEY);
    if (target) {
        if (target->kind != TDC_ARG_TEXT || !target->text)
            return tdc_within(reader, TDC_TARGET_KEY, tdc_mismatch(reader, target, "a transform"));
        return read_link(reader, tdc_key_name(target->text), item, depth, setup);
    }
    if (item->count > 1)
        return TDC_REFUSE(reader, item->items[1].at,
                          "this stands beside \"%.200s\"; indent an argument further, and start "
                          "another transform with a dash",
                          item->items->name);
    return read_link(reader, item->items->name, item->items, depth, setup);
}

static tdc_status read_list(tdc_reader *reader, const tdc_arg *list, int depth, tdc_setup *setup)
{
    if (list->kind == TDC_ARG_NULL) return TDC_OK;
    if (list->kind != TDC_ARG_LIST) return tdc_mismatch(reader, list, "a list of transforms");
    if (depth > TDC_MAX_CONFIG_DEPTH)
        return TDC_REFUSE(reader, list->at, "the nesting is past the limit of %d levels",
                          TDC_MAX_CONFIG_DEPTH);
    TDC_EACH (item, *list) TDC_TRY(read_item(reader, item, depth, setup));
    return TDC_OK;
}

static tdc_status claim_ids(tdc_reader *reader, const tdc_setup *setup, tdc_names *ids,
                            tdc_arena *scratch)
{
    TDC_EACH (link, setup->links) {
        if (!link->id) continue;
        const void **owner = tdc_names_slot(ids, scratch, link->id);
        if (!owner) return TDC_NO_MEMORY(reader->err);
        if (*owner)
            return TDC_REFUSE(reader, link->at, "%s: the id \"%s\" belongs to an earlier %s",
                              link->transform->name, link->id, (const char *)*owner);
        *owner = link->transform->name;
    }
    return TDC_OK;
}

static tdc_status check_ids(tdc_reader *reader, const tdc_setup *setup)
{
    tdc_names ids = {0};
    tdc_arena scratch = {0};
    tdc_status status = claim_ids(reader, setup, &ids, &scratch);
    tdc_names_clear(&ids);
    tdc_arena_free(&scratch);
    return status;
}

tdc_status tdc_read_links(tdc_reader *reader, const tdc_arg *list, tdc_setup *setup)
{
    TDC_TRY(read_list(reader, list, 0, setup));
    return check_ids(reader, setup);
}

tdc_status tdc_chain_add(tdc_chain *chain, const char *name, const tdc_arg *args, size_t count,
                         tdc_error *err)
{
    tdc_setup *setup;
    if (!name || (count && !args))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the name or the arguments of a transform are NULL");
    TDC_TRY(tdc_chain_setup(chain, &setup, err));
    tdc_reader reader = {&setup->arena, err};
    tdc_setup before = *setup;
    tdc_arg map = {.kind = TDC_ARG_MAP, .items = args, .count = count};
    tdc_status status = read_link(&reader, name, &map, 0, setup);
    if (status == TDC_OK) status = check_ids(&reader, setup);
    if (status == TDC_OK) setup->text = NULL;
    if (status == TDC_OK) return TDC_OK;
    setup->links.count = before.links.count;
    setup->autoreset = before.autoreset;
    setup->arena.failed = before.arena.failed;
    tdc_error_locate(err, reader.failed_at);
    return status;
}

tdc_status tdc_chain_remove(tdc_chain *chain, const char *name, tdc_error *err)
{
    tdc_setup *setup;
    TDC_TRY(tdc_chain_setup(chain, &setup, err));
    tdc_hint hint = {.wanted = name};
    int32_t before = setup->links.count, kept = 0;
    TDC_EACH (link, setup->links) {
        tdc_hint_offer(&hint, link->transform->name);
        if (strcmp(link->transform->name, name) != 0 && (!link->id || strcmp(link->id, name) != 0))
            setup->links.items[kept++] = *link;
    }
    setup->links.count = kept;
    if (kept < before) setup->text = NULL;
    if (kept < before) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_CONFIG, "the chain has no transform \"%.200s\"%s", name,
                    tdc_hint_text(&hint));
}
