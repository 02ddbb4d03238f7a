#include "files/mounted.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_mount_point(const char *path, const char *folder) {
#ifdef STATX_ATTR_MOUNT_ROOT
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

bool mounted_overwrite(const char *path, int fd) {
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
