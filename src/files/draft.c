#include "files/draft.h"

#include "files/path.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

// Older headers lack it, though the kernel that runs the program may have it.
#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

// A new file gets the rights of the one that it replaces.

static const char acl_name[] = "system.posix_acl_access";

static bool is_absent(void) {
    return errno == ENODATA || errno == ENOTSUP || errno == ENOSYS;
}

// After a version of four bytes, Linux stores each entry as a tag, rights and an id, of 2, 2 and 4 bytes.
static void limit_owning_group(uint8_t *acl, size_t size, mode_t rights) {
    enum { OWNING_GROUP = 4 };
    for (size_t at = 4; at + 8 <= size; at += 8)
        if (acl[at] == OWNING_GROUP)
            acl[at + 2] &= (uint8_t)rights;
}

// The owning group keeps at most `group_rights`.
static bool inherit_acl(int fd, const char *path, mode_t group_rights, bool *has_acl) {
    ssize_t size = getxattr(path, acl_name, NULL, 0);
    *has_acl = size >= 0;
    if (size < 0 && errno == ENOENT)
        return true;
    // The new file may have got one from its folder.
    if (size < 0)
        return is_absent() && (fgetxattr(fd, acl_name, NULL, 0) < 0 || fremovexattr(fd, acl_name) == 0);
    uint8_t *acl = malloc((size_t)size + 1);
    bool copied = acl && (size = getxattr(path, acl_name, acl, (size_t)size)) >= 0;
    if (copied)
        limit_owning_group(acl, (size_t)size, group_rights);
    copied = copied && fsetxattr(fd, acl_name, acl, (size_t)size, 0) == 0;
    free(acl);
    return copied;
}

// Copies the owner, the ACL and the mode of `old`, which is at `path`. Fails, with errno set, only if the ACL
// cannot be made the same: the mode alone would then let in more people.
static bool permissions_inherit(int fd, const char *path, const struct stat *old) {
    // Only root may give a file away, and some file systems have no modes: neither is worth failing for.
    mode_t mode = old->st_mode & 07777, group_rights = 7;
    if (fchown(fd, old->st_uid, old->st_gid) != 0 && fchown(fd, (uid_t)-1, old->st_gid) != 0)
        mode &= (mode_t) ~(S_ISUID | S_ISGID);
    // Another group than the old one must get no more than everybody had.
    struct stat now;
    if (fstat(fd, &now) == 0 && now.st_gid != old->st_gid)
        group_rights = mode & S_IRWXO;
    bool has_acl;
    if (!inherit_acl(fd, path, group_rights, &has_acl))
        return false;
    // With an ACL the mode's group bits are its mask, which the named users need.
    fchmod(fd, has_acl ? mode : mode & (~(mode_t)S_IRWXG | group_rights << 3));
    return true;
}

// A file that is itself a mount point, as `docker -v` makes them, cannot be replaced, only overwritten.

static bool is_mount_point(const char *path, const char *folder) {
#ifdef STATX_TYPE
    struct statx extended;
    if (statx(AT_FDCWD, path, 0, 0, &extended) == 0 && extended.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT)
        return extended.stx_attributes & STATX_ATTR_MOUNT_ROOT;
#endif
    struct stat file, around;
    return stat(path, &file) == 0 && stat(folder, &around) == 0 && file.st_dev != around.st_dev;
}

typedef struct {
    int from, to;
    off_t size;
} Copy;

static bool copy_over(const Copy *copy) {
    for (off_t at = 0; at < copy->size;) {
        errno = EIO; // if the file ends early
        if (sendfile(copy->to, copy->from, &at, (size_t)(copy->size - at)) <= 0)
            return false;
    }
    return ftruncate(copy->to, copy->size) == 0;
}

// Where room cannot be set aside, that is no reason to fail.
static bool has_room(const Copy *copy) {
    return fallocate(copy->to, FALLOC_FL_KEEP_SIZE, 0, copy->size) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
}

// Copies all of the file `fd` over the one at `path`. A full disk does not leave it half done, and the caller
// holds signals off. Sets errno on failure.
static bool mounted_overwrite(const char *path, int fd) {
    struct stat result;
    if (fstat(fd, &result) != 0)
        return false;
    Copy copy = {fd, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), result.st_size};
    if (copy.to < 0)
        return false;
    // The old content has gone, so the new must not be left to a power cut.
    bool written = has_room(&copy) && copy_over(&copy) && fsync(copy.to) == 0;
    int cause = errno;
    close(copy.to);
    errno = cause;
    return written;
}

// Opening a draft.

enum { MAX_ATTEMPTS = 100 };

// Mountpoint for S3 is such a file system.
static bool means_no_renaming(int cause) {
    return cause == ENOSYS || cause == EOPNOTSUPP;
}

static bool fail_for_want_of_renaming(Error *error) {
    return FAIL_ADVISING(
        error, ADVICE_WRITE_TO_STDOUT,
        "cannot write: this file system cannot rename or link a file, so no output can appear "
        "whole there");
}

static bool fail_to_write(Error *error) {
    return FAIL_ERRNO(error, "cannot write");
}

// A file without a name leaves nothing behind however the process ends, but only /proc can give it one.
static bool can_name_open_files(void) {
    static atomic_int known = -1;
    if (known < 0)
        known = access("/proc/self/fd", X_OK) == 0;
    return known;
}

// The replacement of a private file must not be readable by others while it is written.
static mode_t creation_mode(const Draft *draft) {
    return draft->replaces ? 0600 : 0666;
}

static bool create_named(const char *path, void *context) {
    Draft *draft = context;
    draft->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, creation_mode(draft));
    return draft->fd >= 0;
}

static bool create_empty(const char *path, void *context) {
    (void)context;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && close(fd) == 0;
}

static bool move_trial(const char *path, void *context) {
    return temporary_rename(context, path, false);
}

// Where nothing can be renamed, often nothing can be removed either, and each of a batch's workers would
// leave a whole file behind. So the first to need a named file tries with an empty one, while the others
// wait.
static bool folder_can_rename(const char *folder) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static enum { UNTRIED, CAN, CANNOT } known;
    pthread_mutex_lock(&lock);
    TemporaryFile trial = {0}, moved = {0};
    if (known == UNTRIED && temporary_create(&trial, folder, create_empty, NULL))
        known =
            temporary_create(&moved, folder, move_trial, &trial) || !means_no_renaming(errno) ? CAN : CANNOT;
    temporary_remove(&trial);
    temporary_remove(&moved);
    bool can = known != CANNOT;
    pthread_mutex_unlock(&lock);
    return can;
}

static bool create_in_folder(Draft *draft) {
    if (can_name_open_files()) {
        draft->fd = open(draft->folder, O_RDWR | O_TMPFILE | O_CLOEXEC, creation_mode(draft));
        if (draft->fd >= 0 || errno == ENOENT)
            return draft->fd >= 0;
    }
    draft->cannot_rename = draft->is_of_batch && !folder_can_rename(draft->folder);
    return !draft->cannot_rename && temporary_create(&draft->temporary, draft->folder, create_named, draft);
}

// A mounted file's folder is often read-only, or somebody else's.
static bool create_in_memory(Draft *draft) {
    int cause = errno;
    draft->in_memory = draft->replaces && is_mount_point(draft->target, draft->folder);
    errno = cause;
    return draft->in_memory && (draft->fd = memfd_create("cugray", MFD_CLOEXEC)) >= 0;
}

static bool judge_old_file(Draft *draft, Error *error) {
    return !draft->replaces ||
           overwrite_check_file(draft->rules, draft->target, &draft->old, &draft->precious, error);
}

bool draft_open(Draft *draft, bool make_folder, Error *error) {
    if (!draft->target || !(draft->folder = path_folder(draft->target)))
        return fail_to_write(error);
    if (!judge_old_file(draft, error))
        return false;
    draft->is_open = create_in_folder(draft) || create_in_memory(draft);
    if (!draft->is_open && !draft->cannot_rename && errno == ENOENT && make_folder) {
        if (!path_make_folders(draft->folder, error))
            return false;
        draft->is_open = create_in_folder(draft);
    }
    if (draft->is_open)
        return true;
    return draft->cannot_rename ? fail_for_want_of_renaming(error) : fail_to_write(error);
}

// Publishing it.

static bool link_unnamed(const char *path, void *context) {
    const Draft *draft = context;
    char handle[32];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", draft->fd);
    return linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

// Network file systems report a failed write only on close, but they do so for a copy of the descriptor too.
static bool flush(const Draft *draft) {
    int copy = fcntl(draft->fd, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 ? close(copy) == 0 : fsync(draft->fd) == 0;
}

static void protect(const Draft *draft, const struct stat *file) {
    if (draft->rules->protected_files)
        protected_files_add_output(draft->rules->protected_files, draft->target, file);
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool is_as_judged(const Draft *draft) {
    const struct stat *then = &draft->old;
    struct stat now;
    return lstat(draft->target, &now) == 0 && same_file(&now, then) && now.st_size == then->st_size &&
           now.st_mode == then->st_mode && same_time(now.st_mtim, then->st_mtim) &&
           same_time(now.st_ctim, then->st_ctim);
}

// The next three fail with EEXIST if the target is not what was judged, and otherwise with the cause.

static bool take_free_name(Draft *draft) {
    if (draft->temporary.path)
        return temporary_rename(&draft->temporary, draft->target, false);
    return link_unnamed(draft->target, draft);
}

// A network share can remove the old file and still fail the rename, and a copy can fail half-way. Opening
// asks the server, where a look might be answered from a cache.
static bool old_file_is_intact(const Draft *draft) {
    int fd = open(draft->target, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd >= 0)
        close(fd);
    return (fd >= 0 || errno != ENOENT) && is_as_judged(draft);
}

// After a failure, whose errno stays.
static bool save_result_if_old_is_gone(Draft *draft) {
    int cause = errno;
    if (!draft->in_memory && !old_file_is_intact(draft)) {
        if (temporary_rename(&draft->temporary, draft->target, false))
            return true;
        temporary_keep(&draft->temporary);
    }
    errno = cause;
    return false;
}

// No signal may come between the failure of these two and the saving, or it would sweep the result away.

static bool rename_over_old(void *context) {
    Draft *draft = context;
    return temporary_rename(&draft->temporary, draft->target, true) || save_result_if_old_is_gone(draft);
}

static bool copy_over_old(void *context) {
    Draft *draft = context;
    draft->was_copied = mounted_overwrite(draft->target, draft->fd);
    return draft->was_copied || save_result_if_old_is_gone(draft);
}

static bool replace_if_as_judged(Draft *draft) {
    if (!is_as_judged(draft)) {
        errno = EEXIST;
        return false;
    }
    if (!draft->in_memory && run_before_any_sweep(rename_over_old, draft))
        return true;
    if (!draft->in_memory && (errno != EBUSY || draft->temporary.is_kept))
        return false;
    protect(draft, &draft->old);
    return run_before_any_sweep(copy_over_old, draft);
}

static bool replace_old_file(Draft *draft) {
    // Two threads that have come to one file by two names take turns, and the second finds it changed.
    static pthread_mutex_t locks[] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                      PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                      PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                      PTHREAD_MUTEX_INITIALIZER};
    if (draft->precious && fsync(draft->fd) != 0)
        return false;
    if (!draft->in_memory && !draft->temporary.path &&
        !temporary_create(&draft->temporary, draft->folder, link_unnamed, draft))
        return false;
    pthread_mutex_t *lock = &locks[draft->old.st_ino % COUNT_OF(locks)];
    pthread_mutex_lock(lock);
    bool replaced = replace_if_as_judged(draft);
    pthread_mutex_unlock(lock);
    return replaced;
}

static bool judge_again(Draft *draft, Error *error) {
    draft->replaces = lstat(draft->target, &draft->old) == 0;
    if (!draft->replaces && errno != ENOENT)
        return fail_to_write(error);
    if (draft->replaces && !S_ISREG(draft->old.st_mode))
        return FAIL(error, "cannot write: something that is not a file has taken the name meanwhile");
    return judge_old_file(draft, error);
}

static bool fail_keeping_result(const Draft *draft, Error *error) {
    enum { ROOM = 200 }; // of a longer path, the end matters
    const char *path = draft->temporary.path;
    assert(path); // a kept file has one
    return FAIL(error,
                "the old file is gone or damaged, and could not be replaced (%s); the result is kept as %s",
                strerror(errno), path + strlen(path) - MIN(strlen(path), ROOM));
}

// A new file has its date before it has its name. A mounted one can get it only afterwards.
static bool set_date(const Draft *draft, Error *error) {
    if (!draft->date)
        return true;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, *draft->date};
    if (draft->was_copied)
        return utimensat(AT_FDCWD, draft->target, times, 0) == 0 ||
               FAIL_ERRNO(error, "it was written, but cannot be given its input's date");
    return futimens(draft->fd, times) == 0 || FAIL_ERRNO(error, "cannot give the output its input's date");
}

bool draft_publish(Draft *draft, Error *error) {
    struct stat status;
    if (draft->temporary.path && !flush(draft))
        return fail_to_write(error);
    if (!set_date(draft, error))
        return false;
    if (draft->rules->protected_files && fstat(draft->fd, &status) == 0)
        protect(draft, &status);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (draft->replaces && !draft->in_memory &&
            !permissions_inherit(draft->fd, draft->target, &draft->old))
            return FAIL_ERRNO(error, "cannot keep the file's ACL");
        if (draft->replaces ? replace_old_file(draft) : take_free_name(draft))
            return !draft->was_copied || set_date(draft, error);
        if (draft->temporary.is_kept)
            return fail_keeping_result(draft, error);
        if (errno != EEXIST)
            return means_no_renaming(errno) ? fail_for_want_of_renaming(error) : fail_to_write(error);
        if (!judge_again(draft, error))
            return false;
    }
    return FAIL(error, "cannot write: something else keeps changing the file");
}

void draft_close(Draft *draft) {
    if (draft->is_open)
        close(draft->fd);
    temporary_remove(&draft->temporary);
    free(draft->target);
    free(draft->folder);
    *draft = (Draft){0};
}
