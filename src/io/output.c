#include "io/output.h"

#include "base/timings.h"
#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool fail_to(const char *action, const Output *output, Error *error) {
    error_set_errno(error, action);
    error->path = output->path;
    return false;
}

static bool names_an_open_file(const char *path) {
    return strncmp(path, "/dev/", 5) == 0 || strncmp(path, "/proc/", 6) == 0;
}

bool output_is_stdout(const char *path) {
    struct stat link, named, standard;
    if (strcmp(path, "-") == 0)
        return true;
    return names_an_open_file(path) && lstat(path, &link) == 0 && S_ISLNK(link.st_mode) &&
           stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 && same_file(&named, &standard);
}

static bool open_stream(Output *output, bool is_stdout, Error *error) {
    output->kind = OUTPUT_STREAM;
    output->fd = is_stdout ? STDOUT_FILENO : open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (output->fd < 0)
        return fail_to("cannot write", output, error);
    output->owns_fd = !is_stdout;
    if (!isatty(output->fd))
        return true;
    error_set(error, STATUS_USAGE, "will not write a picture to a terminal; name a file or use a pipe");
    error->path = output->path;
    return false;
}

// A file without a name leaves nothing behind however the process ends, but only /proc can give it one.
static bool can_name_open_files(void) {
    static atomic_int known = -1;
    if (known < 0)
        known = access("/proc/self/fd", X_OK) == 0;
    return known;
}

// The replacement of a private file must not be readable by others while it is written.
static mode_t creation_mode(const Output *output) {
    return output->replaces ? 0600 : 0666;
}

static bool create_named(const char *path, void *context) {
    Output *output = context;
    output->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, creation_mode(output));
    return output->fd >= 0;
}

static bool open_file(Output *output, bool is_link, Error *error) {
    output->target = is_link ? path_follow_links(output->path) : strdup(output->path);
    output->folder = output->target ? path_folder(output->target) : NULL;
    if (!output->folder)
        return fail_to("cannot write", output, error);
    if (can_name_open_files())
        output->fd = open(output->folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, creation_mode(output));
    if (output->fd < 0 && !litter_create(&output->temporary, output->folder, create_named, output))
        return fail_to("cannot write", output, error);
    output->owns_fd = true;
    return true;
}

bool output_open(Output *output, const char *path, Error *error) {
    *output = (Output){.kind = OUTPUT_FILE, .path = path, .fd = -1};
    if (output_is_stdout(path))
        return open_stream(output, true, error);
    bool exists = lstat(path, &output->old) == 0;
    bool is_link = exists && S_ISLNK(output->old.st_mode);
    if (is_link)
        exists = stat(path, &output->old) == 0;
    if (!exists && errno != ENOENT)
        return fail_to("cannot write", output, error);
    if (exists && !S_ISREG(output->old.st_mode))
        return open_stream(output, false, error);
    output->replaces = exists;
    return open_file(output, is_link, error);
}

bool output_write(Output *output, const void *bytes, size_t size, Error *error) {
    if (output->kind == OUTPUT_MEMORY)
        return buffer_append(&output->memory, bytes, size, error);
    double start = now_ms();
    for (size_t done = 0; done < size;) {
        ssize_t count = write(output->fd, (const uint8_t *)bytes + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return fail_to("cannot write", output, error);
    }
    output->write_ms += now_ms() - start;
    return true;
}

static bool link_unnamed(const char *path, void *context) {
    const Output *output = context;
    char handle[32];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", output->fd);
    return linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

// Only root may give a file away, and some file systems have no modes: neither is worth failing for.
static void inherit_permissions(const Output *output) {
    mode_t mode = output->old.st_mode & 07777;
    if (fchown(output->fd, output->old.st_uid, output->old.st_gid) != 0 &&
        fchown(output->fd, (uid_t)-1, output->old.st_gid) != 0)
        mode &= (mode_t) ~(S_ISUID | S_ISGID);
    fchmod(output->fd, mode);
}

static bool close_descriptor(Output *output) {
    bool owned = output->owns_fd;
    output->owns_fd = false;
    return !owned || close(output->fd) == 0;
}

static bool publish(Output *output) {
    if (output->replaces)
        inherit_permissions(output);
    if (output->sync && fsync(output->fd) != 0)
        return false;
    if (!output->temporary.path) {
        if (!output->replaces && link_unnamed(output->target, output))
            return true;
        if (!litter_create(&output->temporary, output->folder, link_unnamed, output))
            return false;
    }
    // Network file systems report a failed write only on close, which must therefore come first.
    return close_descriptor(output) && litter_rename(&output->temporary, output->target);
}

bool output_commit(Output *output, Error *error) {
    double start = now_ms();
    bool done = output->kind == OUTPUT_FILE ? publish(output) : close_descriptor(output);
    if (!done)
        return fail_to("cannot write", output, error);
    output->write_ms += now_ms() - start;
    return true;
}

void output_close(Output *output) {
    close_descriptor(output);
    litter_remove(&output->temporary);
    buffer_free(&output->memory);
    free(output->target);
    free(output->folder);
    output->target = output->folder = NULL;
}
