#include "disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool join(const char *folder, const char *name, pathname *path)
{
    return (size_t)snprintf(path->text, sizeof path->text, "%s/%s", folder, name) <
           sizeof path->text;
}

tdc_status folder_entry(const char *folder, const char *name, pathname *path, tdc_error *err)
{
    struct stat facts;
    if (strchr(name, '/') || strcmp(name, "..") == 0 || strcmp(name, ".") == 0 || !*name)
        return BAD_FILE(err, "\"%s\" is no name of a file in the folder", name);
    if (!join(folder, name, path)) return BAD_FILE(err, "a path is too long");
    if (lstat(path->text, &facts) == 0 && S_ISLNK(facts.st_mode))
        return BAD_FILE(err,
                        "%s is a symbolic link, which could lead outside the folder; copy the "
                        "folder with cp -rL",
                        name);
    return TDC_OK;
}

bool folder_has(const char *folder, const char *name)
{
    pathname path;
    struct stat facts;
    return join(folder, name, &path) && lstat(path.text, &facts) == 0;
}

static tdc_status parse(const tdc_tensor *text, json_t **object, tdc_error *err)
{
    json_error_t error;
    if (!text->numel) return BAD_FILE(err, "the file is empty");
    if (text->numel > TDC_MAX_HEADER_BYTES)
        return BAD_FILE(err, "the file is past the limit of %d bytes", TDC_MAX_HEADER_BYTES);
    *object = json_loadb(text->data, (size_t)text->numel, JSON_REJECT_DUPLICATES, &error);
    if (!*object) return BAD_FILE(err, "not valid JSON at byte %d: %s", error.position, error.text);
    return json_is_object(*object) ? TDC_OK : BAD_FILE(err, "not a JSON object");
}

tdc_status folder_json(const char *folder, const char *name, json_t **object, tdc_error *err)
{
    pathname path;
    tdc_tensor text;
    *object = NULL;
    TDC_TRY(folder_entry(folder, name, &path, err));
    tdc_status status = tdc_map_file(path.text, &text, err);
    if (status == TDC_OK) status = parse(&text, object, err);
    tdc_tensor_release(&text);
    return about(name, status, err);
}

tdc_status write_at(int file, const char *bytes, int64_t size, int64_t offset, tdc_error *err)
{
    enum { LEAST_SENT_BYTES = 256 << 10, MOST_AT_ONCE = 2 << 20 };
    for (ssize_t written; size > 0; bytes += written, size -= written, offset += written) {
        int64_t count = MOST_AT_ONCE - offset % MOST_AT_ONCE;
        written = pwrite(file, bytes, (size_t)(size < count ? size : count), offset);
        if (written < 0) return CANNOT_WRITE(err);
        /* The disk works on this while the rest is made, and the flush at the end finds less. */
        if (written >= LEAST_SENT_BYTES)
            sync_file_range(file, offset, written, SYNC_FILE_RANGE_WRITE);
    }
    return TDC_OK;
}

tdc_status scratch_open(tdc_output *scratch, tdc_error *err)
{
    pathname path;
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/var/tmp";
    join(folder, "tdchain-XXXXXX", &path);
    *scratch = (tdc_output){.file = mkostemp(path.text, O_CLOEXEC)};
    if (scratch->file < 0)
        return TDC_FAIL(err, TDC_ERR_IO, "cannot make a scratch file in %s (set TMPDIR): %s",
                        folder, strerror(errno));
    unlink(path.text);
    return TDC_OK;
}

static tdc_status map_scratch(const tdc_output *scratch, tdc_tensor *bytes, tdc_error *err)
{
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", scratch->file);
    return tdc_map_file(path, bytes, err);
}

tdc_status scratch_close(tdc_output *scratch, tdc_status status, tdc_tensor *bytes, tdc_error *err)
{
    *bytes = (tdc_tensor){0};
    if (status == TDC_OK) status = map_scratch(scratch, bytes, err);
    return tdc_output_close(scratch, status, err);
}

/* The mapping is made like any other, and then shared, so that its pages can go to the file. */
tdc_status scratch_memory(int64_t size_bytes, tdc_tensor *bytes, tdc_error *err)
{
    tdc_output scratch;
    TDC_TRY(scratch_open(&scratch, err));
    errno = posix_fallocate(scratch.file, 0, size_bytes);
    tdc_status status = errno ? (tdc_status)CANNOT_WRITE(err) : map_scratch(&scratch, bytes, err);
    if (status == TDC_OK && mmap(bytes->data, (size_t)size_bytes, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_FIXED, scratch.file, 0) == MAP_FAILED) {
        status = CANNOT_WRITE(err);
        tdc_tensor_release(bytes);
    }
    close(scratch.file);
    return about("in TMPDIR", status, err);
}
