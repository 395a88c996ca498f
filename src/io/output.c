#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(TDC_MAX_PATH_BYTES == PATH_MAX, "an output holds any path");

#define CANNOT_WRITE(err) TDC_FAIL(err, TDC_ERR_IO, "cannot write: %m")

/* Make `path` refer to `name` as seen from its own directory. Sets errno when it fails. */
static bool step_to(char path[PATH_MAX], const char *name)
{
    const char *slash = strrchr(path, '/');
    size_t kept = slash && *name != '/' ? (size_t)(slash + 1 - path) : 0;
    if ((size_t)snprintf(path + kept, PATH_MAX - kept, "%s", name) < PATH_MAX - kept) return true;
    errno = ENAMETOOLONG;
    return false;
}

/* A link stays a link, even a dangling one, which realpath would refuse. */
static bool follow_links(char path[PATH_MAX])
{
    enum { MAX_LINKS = 40 };
    for (int followed = 0; followed <= MAX_LINKS; followed++) {
        char link[PATH_MAX] = "";
        if (readlink(path, link, sizeof link - 1) < 0) return true;
        if (!step_to(path, link)) return false;
    }
    errno = ELOOP;
    return false;
}

/* Beside the target, since renaming cannot cross file systems. mkstemp would ignore the umask. */
static int create_draft(tdc_output *output, const char *path, mode_t mode)
{
    uint64_t random;
    char name[40];
    if (!step_to(output->target, path) || !follow_links(output->target) ||
        getentropy(&random, sizeof random))
        return -1;
    snprintf(name, sizeof name, ".tdchain-%016" PRIx64 ".tmp", random);
    memcpy(output->draft, output->target, sizeof output->draft);
    if (!step_to(output->draft, name)) return -1;
    return open(output->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* The draft takes the old file's owner and permissions, as far as the system lets it. */
static int create_replacement(tdc_output *output, const char *path, const struct stat *old)
{
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS)) return -1;
    int file = create_draft(output, path, S_IRUSR | S_IWUSR);
    if (file < 0) return -1;
    (void)!fchown(file, old->st_uid, old->st_gid);
    fchmod(file, old->st_mode & ACCESSPERMS);
    return file;
}

tdc_status tdc_output_open(tdc_output *output, const char *path, tdc_error *err)
{
    *output = (tdc_output){0};
    struct stat old;
    if (stat(path, &old))
        output->file = errno == ENOENT ? create_draft(output, path, DEFFILEMODE) : -1;
    else if (S_ISREG(old.st_mode))
        output->file = create_replacement(output, path, &old);
    else
        output->file = open(path, O_WRONLY | O_CLOEXEC);
    return output->file < 0 ? CANNOT_WRITE(err) : TDC_OK;
}

tdc_status tdc_output_reserve(tdc_output *output, int64_t size_bytes, tdc_error *err)
{
    enum { WORTHWHILE_BYTES = 128 << 10 };
    /* The size is left to grow with the writes, so that a file that a crash cuts off looks it. A
     * file system that cannot reserve still writes. */
    if (size_bytes < WORTHWHILE_BYTES ||
        !fallocate(output->file, FALLOC_FL_KEEP_SIZE, 0, size_bytes))
        return TDC_OK;
    return errno == ENOSPC || errno == EDQUOT ? CANNOT_WRITE(err) : TDC_OK;
}

tdc_status tdc_output_gather(tdc_output *output, struct iovec *pieces, int count, tdc_error *err)
{
    for (const struct iovec *end = pieces + count; pieces < end;) {
        ssize_t written = writev(output->file, pieces, (int)(end - pieces));
        if (written < 0 && errno != EINTR) return CANNOT_WRITE(err);
        size_t done = written < 0 ? 0 : (size_t)written;
        for (; pieces < end && done >= pieces->iov_len; pieces++) done -= pieces->iov_len;
        if (pieces < end)
            *pieces = (struct iovec){(char *)pieces->iov_base + done, pieces->iov_len - done};
    }
    return TDC_OK;
}

tdc_status tdc_output_write(tdc_output *output, const void *data, size_t size_bytes, tdc_error *err)
{
    return tdc_output_gather(output, &(struct iovec){(void *)data, size_bytes}, 1, err);
}

tdc_status tdc_sync_folder(const char *path, tdc_error *err)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = folder >= 0 && fsync(folder) == 0;
    if (!synced) tdc_error_set(err, TDC_ERR_IO, "%s: cannot write: %m", path);
    if (folder >= 0) close(folder);
    return synced ? TDC_OK : TDC_ERR_IO;
}

tdc_status tdc_output_close(tdc_output *output, tdc_status status, tdc_error *err)
{
    bool drafted = *output->draft;
    /* Some file systems report a full disk only now, and a crash must not leave a hollow file. */
    if (status == TDC_OK && drafted && !output->unsynced && fsync(output->file))
        status = CANNOT_WRITE(err);
    if (close(output->file) && status == TDC_OK) status = CANNOT_WRITE(err);
    if (!drafted) return status;
    if (status == TDC_OK && rename(output->draft, output->target)) status = CANNOT_WRITE(err);
    if (status != TDC_OK) unlink(output->draft);
    return status;
}
