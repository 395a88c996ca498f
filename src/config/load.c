/* A whole YAML description to a chain. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/links.h"
#include "config/numbers.h"
#include "config/spec.h"
#include "config/tree.h"
#include "config/values.h"
#include "tdchain/state.h"

enum { TRANSFORMS, SPEC, AUTORESET, SEED, FROZEN };
static const char *const sections[] = {"transforms", "spec", "autoreset", "seed", "frozen", NULL};

/* Such entries are free for the user's anchors. */
static bool is_parked(const char *name)
{
    return *name == '_' || strncmp(name, "x-", 2) == 0;
}

static tdc_status read_autoreset(tdc_reader *reader, const tdc_arg *arg, tdc_setup *setup)
{
    static const char *const names[] = {"disabled", "next_step", "same_step", NULL};
    static const char *const hyphenated[] = {"disabled", "next-step", "same-step", NULL};
    bool hyphen = arg->kind == TDC_ARG_TEXT && arg->text && strchr(arg->text, '-');
    int choice;
    TDC_TRY(tdc_read_choice(reader, arg, hyphen ? hyphenated : names, &choice));
    return tdc_choose_autoreset(reader, arg->at, (tdc_autoreset)choice, setup);
}

static tdc_status read_seed(tdc_reader *reader, const tdc_arg *arg, tdc_setup *setup)
{
    int64_t seed;
    TDC_TRY(tdc_read_int(reader, arg, &seed));
    if (seed < 0) return tdc_mismatch(reader, arg, "a whole number that is not negative");
    if (!setup->options.seed) setup->options.seed = (uint64_t)seed;
    return TDC_OK;
}

static tdc_status read_frozen(tdc_reader *reader, const tdc_arg *arg, tdc_chain *chain)
{
    const char *path;
    TDC_TRY(tdc_read_path(reader, arg, &path));
    /* A recording has the statistics in its starting state, and its text opens no file. */
    if (!reader->imports)
        TDC_TRY(tdc_blame(reader, arg->at,
                          tdc_chain_load_state(chain, TDC_STATISTICS, path, reader->err)));
    if (tdc_chain_mode(chain) != TDC_TRAIN) return TDC_OK;
    return tdc_chain_set_mode(chain, TDC_FROZEN, reader->err);
}

static tdc_status read_section(tdc_reader *reader, const tdc_arg *entry, tdc_setup *setup)
{
    int section;
    TDC_TRY(tdc_choose(reader, entry->at, "top-level key", entry->name, sections, &section));
    if (section == TRANSFORMS) return tdc_read_links(reader, entry, setup);
    if (section == FROZEN) return TDC_OK; /* It is read once the transforms are there. */
    if (entry->kind == TDC_ARG_NULL) return TDC_OK;
    if (section == SEED) return tdc_within(reader, entry->name, read_seed(reader, entry, setup));
    if (section == AUTORESET)
        return tdc_within(reader, entry->name, read_autoreset(reader, entry, setup));
    return tdc_within(reader, entry->name, tdc_read_spec(reader, entry, setup));
}

static tdc_status read_root(tdc_reader *reader, const tdc_arg *root, tdc_setup *setup)
{
    if (root->kind == TDC_ARG_NULL)
        return TDC_REFUSE(reader, root->at,
                          "the text is empty; a chain starts with \"transforms:\"");
    if (root->kind != TDC_ARG_MAP) return tdc_mismatch(reader, root, "\"transforms:\"");
    TDC_EACH (entry, *root)
        if (!is_parked(entry->name)) TDC_TRY(read_section(reader, entry, setup));
    if (tdc_arg_find(root, sections[TRANSFORMS])) return TDC_OK;
    return TDC_REFUSE(reader, root->at, "\"transforms:\" is missing");
}

static tdc_status describe(tdc_chain *chain, const char *file, const char *text, size_t size_bytes,
                           const tdc_dict *imports, tdc_error *err)
{
    tdc_setup *setup;
    TDC_TRY(tdc_chain_setup(chain, &setup, err));
    file = tdc_arena_text(&setup->arena, file);
    char *kept = TDC_NEW(&setup->arena, char, size_bytes + 1);
    if (!file || !kept) return TDC_NO_MEMORY(err);
    setup->text = memcpy(kept, text, size_bytes);
    tdc_arena scratch = {0};
    tdc_reader reader = {&scratch, err, .importer = setup, .imports = imports};
    tdc_arg root;
    tdc_status status = tdc_tree_parse(&reader, file, text, size_bytes, &root);
    reader.arena = &setup->arena; /* The chain keeps what is read from the tree, not the tree. */
    if (status == TDC_OK) status = read_root(&reader, &root, setup);
    const tdc_arg *frozen = status == TDC_OK ? tdc_arg_find(&root, sections[FROZEN]) : NULL;
    if (frozen && frozen->kind != TDC_ARG_NULL)
        status = tdc_within(&reader, frozen->name, read_frozen(&reader, frozen, chain));
    if (status != TDC_OK) tdc_error_locate(err, reader.failed_at);
    tdc_arena_free(&scratch);
    return status;
}

static tdc_status build(const char *file, const char *text, size_t size_bytes,
                        const tdc_dict *imports, const tdc_chain_options *options, tdc_chain **out,
                        tdc_error *err)
{
    TDC_TRY(tdc_chain_create(options, out, err));
    tdc_status status = describe(*out, file, text, size_bytes, imports, err);
    if (status != TDC_OK) {
        tdc_chain_destroy(*out);
        *out = NULL;
    }
    return status;
}

tdc_status tdc_chain_parse(const char *yaml, const tdc_chain_options *options, tdc_chain **out,
                           tdc_error *err)
{
    return tdc_chain_rebuild("<string>", yaml, NULL, options, out, err);
}

tdc_status tdc_chain_parse_as(const char *path, const char *yaml, const tdc_chain_options *options,
                              tdc_chain **out, tdc_error *err)
{
    return tdc_chain_rebuild(path, yaml, NULL, options, out, err);
}

tdc_status tdc_chain_rebuild(const char *name, const char *yaml, const tdc_dict *imports,
                             const tdc_chain_options *options, tdc_chain **out, tdc_error *err)
{
    return build(name, yaml, strnlen(yaml, TDC_MAX_CONFIG_BYTES + 1), imports, options, out, err);
}

/* Reads no further than `*size_bytes`, since a pipe or a device may never end. */
static tdc_status read_file(const char *path, char *text, size_t *size_bytes, tdc_error *err)
{
    tdc_status status = TDC_OK;
    FILE *file = fopen(path, "rbe");
    if (file) *size_bytes = fread(text, 1, *size_bytes, file);
    if (!file || ferror(file)) status = TDC_FAIL(err, TDC_ERR_IO, "%s: cannot read: %m", path);
    if (file) fclose(file);
    return status;
}

tdc_status tdc_chain_load(const char *path, const tdc_chain_options *options, tdc_chain **out,
                          tdc_error *err)
{
    *out = NULL;
    size_t size_bytes = TDC_MAX_CONFIG_BYTES + 1;
    char *text = malloc(size_bytes); /* Pages that the file does not reach cost nothing. */
    if (!text) return TDC_NO_MEMORY(err);
    tdc_status status = read_file(path, text, &size_bytes, err);
    if (status == TDC_OK) status = build(path, text, size_bytes, NULL, options, out, err);
    free(text);
    return status;
}
