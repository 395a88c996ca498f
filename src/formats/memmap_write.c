/* Writing a memmap directory: it is built in a hidden folder beside the target, and then renamed.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "memmap.h"
#include "note.h"

enum { OPEN_FOLDERS = 16 };

typedef struct draft {
    pathname hidden; /* Private, as mkdtemp makes it. */
    pathname tree;   /* Within that, with the permissions that the umask allows. */
    json_t *files;   /* The path of each key. */
} draft;

/* Renaming would fail as well, but only after all the work. */
static tdc_status check_vacant(const char *path, tdc_error *err)
{
    DIR *folder = opendir(path);
    if (!folder) return errno == ENOENT ? TDC_OK : CANNOT_WRITE(err);
    int entries = 0;
    while (entries <= 2 && readdir(folder)) entries++;
    closedir(folder);
    if (entries <= 2) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_IO, "the directory is not empty, and is never replaced");
}

static tdc_status write_text(const char *folder, const char *name, const char *text, tdc_error *err)
{
    pathname path;
    tdc_output file;
    TDC_TRY(folder_entry(folder, name, &path, err));
    TDC_TRY(tdc_output_open(&file, path.text, err));
    file.unsynced = true; /* The whole tree is, at the end. */
    return tdc_output_close(&file, tdc_output_write(&file, text, strlen(text), err), err);
}

static json_t *shape_to_json(const tdc_shape *shape)
{
    return json_loads(tdc_shape_label(shape).text, 0, NULL);
}

static tdc_status write_group(draft *d, const tdc_dict *group, const char *prefix,
                              const char *folder, tdc_error *err);

static tdc_status write_entry(draft *d, const tdc_dict *group, const char *prefix, const char *name,
                              const char *folder, json_t *meta, tdc_error *err)
{
    const tdc_tensor *leaf = tdc_dict_get(group, name);
    char key[TDC_MAX_KEY_BYTES + 2];
    pathname path;
    snprintf(key, sizeof key, "%s%s%s", prefix, name, leaf ? "" : ".");
    if (memmap_is_field(name))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the format reserves the name \"%s\"; pass --rename",
                        name);
    TDC_TRY(memmap_entry(folder, name, leaf ? MEMMAP_LEAF : "", &path, err));
    json_t *fields =
        leaf ? json_pack("{ss, so, ss+, sb}", "device", "cpu", "shape", shape_to_json(&leaf->shape),
                         "dtype", "torch.", tdc_dtype_name(leaf->dtype), "is_nested", false)
             : json_pack("{ss}", "type", "TensorDict");
    if (json_object_set_new(meta, name, fields))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the key \"%s\" is not UTF-8", key);
    if (!leaf) return write_group(d, tdc_dict_group(group, name), key, path.text, err);
    return json_object_set_new(d->files, key, json_string_nocheck(path.text)) ? NO_MEMORY(err)
                                                                              : TDC_OK;
}

static tdc_status write_group(draft *d, const tdc_dict *group, const char *prefix,
                              const char *folder, tdc_error *err)
{
    json_auto_t *meta =
        json_pack("{so, ss, ss}", "shape", shape_to_json(tdc_dict_batch_size(group)), "device",
                  "cpu", "_type", "<class 'tensordict._td.TensorDict'>");
    if (mkdir(folder, ACCESSPERMS)) return CANNOT_WRITE(err);
    for (const char *name = NULL; (name = tdc_dict_next(group, name));)
        TDC_TRY(write_entry(d, group, prefix, name, folder, meta, err));
    char *text = json_dumps(meta, JSON_COMPACT);
    if (!text) return NO_MEMORY(err);
    tdc_status status = write_text(folder, MEMMAP_META, text, err);
    free(text);
    return status;
}

tdc_status memmap_begin(sink *k, tdc_error *err)
{
    pathname target, hidden;
    TDC_TRY(check_vacant(k->options.path, err));
    snprintf(target.text, sizeof target.text, "%s", k->options.path);
    TDC_TRY(folder_entry(dirname(target.text), ".tdchain-XXXXXX", &hidden, err));
    draft *d = k->state = calloc(1, sizeof *d);
    if (!d || !(d->files = json_object())) return NO_MEMORY(err);
    if (!mkdtemp(hidden.text)) return CANNOT_WRITE(err);
    d->hidden = hidden;
    TDC_TRY(folder_entry(hidden.text, "tree", &d->tree, err));
    TDC_TRY(write_group(d, k->keys, "", d->tree.text, err));
    if (k->options.metadata.no_batch_size) return TDC_OK;
    return write_text(d->tree.text, MEMMAP_NOTE, note_write(k).text, err);
}

tdc_status memmap_append(sink *k, const tdc_dict *window, tdc_error *err)
{
    const draft *d = k->state;
    for (size_t i = 0; i < k->flat->count; i++) {
        const tdc_leaf *leaf = &k->flat->sorted[i];
        if (!leaf->tensor->numel) continue;
        /* Opened anew each time, as there may be more keys than descriptors. */
        int file = open(json_string_value(json_object_get(d->files, leaf->key)),
                        O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
        if (file < 0) return CANNOT_WRITE(err);
        tdc_status status = sink_place(k, window, i, file, err);
        close(file);
        TDC_TRY(status);
    }
    return TDC_OK;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static int flush_with(int (*flush)(int), const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return -1;
    int failed = flush(file);
    close(file);
    return failed;
}

static int flush_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)place;
    return kind == FTW_F ? flush_with(fsync, path) : 0;
}

/* Waiting for thousands of files in turn takes seconds. Waiting for the whole file system includes
 * what other programs have written, and so is kept for that case. */
static tdc_status flush_tree(const sink *k, const char *tree, tdc_error *err)
{
    int failed = k->flat->count >= MANY_KEYS ? flush_with(syncfs, tree)
                                             : nftw(tree, flush_entry, OPEN_FOLDERS, FTW_PHYS);
    return failed ? CANNOT_WRITE(err) : TDC_OK;
}

tdc_status memmap_finish(sink *k, tdc_status status, tdc_error *err)
{
    draft *d = k->state;
    if (!d) return status;
    if (status == TDC_OK) status = flush_tree(k, d->tree.text, err);
    if (status == TDC_OK && rename(d->tree.text, k->options.path)) status = CANNOT_WRITE(err);
    if (*d->hidden.text) nftw(d->hidden.text, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    json_decref(d->files);
    free(d);
    return status;
}
