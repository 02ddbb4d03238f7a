#include "io/input.h"

#include "base/timings.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    READ_AHEAD = 2048, // small, since most views are of a header in front of bulk data
    PIPE_READ = 256 << 10,
};

static bool inspect(Input *input, Error *error) {
    if (fstat(input->fd, &input->status) != 0)
        return FAIL_ERRNO(error, "cannot read");
    if (S_ISDIR(input->status.st_mode))
        return FAIL(error, "is a folder; convert folders with -o DIR");
    off_t position = input->owns_fd ? 0 : lseek(input->fd, 0, SEEK_CUR);
    input->seekable = S_ISREG(input->status.st_mode) && position >= 0 && position < input->status.st_size;
    if (input->seekable) {
        input->origin = (uint64_t)position;
        input->size = (uint64_t)(input->status.st_size - position);
    }
    return true;
}

bool input_open(Input *input, const char *path, Error *error) {
    *input = (Input){.fd = STDIN_FILENO, .owns_fd = strcmp(path, "-") != 0};
    if (input->owns_fd && (input->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)) < 0)
        return FAIL_ERRNO(error, "cannot open");
    if (inspect(input, error))
        return true;
    input_close(input);
    return false;
}

Input input_of_memory(Span bytes) {
    return (Input){.fd = -1, .drained = true, .held = bytes};
}

void input_close(Input *input) {
    if (input->owns_fd && input->fd >= 0)
        close(input->fd);
    buffer_free(&input->window);
    input->fd = -1;
}

// One read that succeeds; `*got` is 0 at the end. `offset` matters only to a seekable input.
static bool read_once(Input *input, uint64_t offset, uint8_t *into, size_t size, size_t *got, Error *error) {
    double start = now_ms();
    ssize_t count;
    while ((count = input->seekable ? pread(input->fd, into, size, (off_t)(input->origin + offset))
                                    : read(input->fd, into, size)) < 0) {
        if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return FAIL_ERRNO(error, "cannot read");
    }
    *got = (size_t)count;
    input->read_ms += now_ms() - start;
    return true;
}

static bool read_file_range(Input *input, uint64_t offset, uint8_t *into, size_t size, Error *error) {
    for (size_t done = 0, got; done < size; done += got) {
        if (!read_once(input, offset + done, into + done, size - done, &got, error))
            return false;
        if (got == 0)
            return FAIL_CUT_SHORT(error);
    }
    return true;
}

static bool move_window(Input *input, uint64_t offset, size_t want, Error *error) {
    size_t size = offset < input->size ? MIN(input->size - offset, MAX(want, READ_AHEAD)) : 0;
    input->held = (Span){0};
    input->held_at = offset;
    if (!buffer_reserve(&input->window, size, error) ||
        !read_file_range(input, offset, input->window.data, size, error))
        return false;
    input->held = (Span){input->window.data, size};
    return true;
}

// Takes what the pipe has now, so that a live stream's frame is not kept waiting for the next one.
static bool extend_window(Input *input, Error *error) {
    Buffer *window = &input->window;
    size_t size = input->held.size, got;
    if (size > 0 && input->held.data != window->data)
        memmove(window->data, input->held.data, size);
    input->held.data = window->data;
    if (!buffer_reserve(window, size + PIPE_READ, error))
        return false;
    input->held.data = window->data;
    if (!read_once(input, 0, window->data + size, PIPE_READ, &got, error))
        return false;
    input->held.size += got;
    input->drained = got == 0;
    return true;
}

static Span held_from(const Input *input, uint64_t offset) {
    uint64_t skipped = offset - input->held_at;
    if (offset < input->held_at || skipped >= input->held.size)
        return (Span){0};
    return (Span){input->held.data + skipped, input->held.size - skipped};
}

bool input_view(Input *input, uint64_t offset, size_t want, Span *view, Error *error) {
    if (input->seekable) {
        size_t there = offset < input->size ? MIN(input->size - offset, want) : 0;
        if (held_from(input, offset).size < there && !move_window(input, offset, want, error))
            return false;
    }
    while (!input->seekable && !input->drained && held_from(input, offset).size < want)
        if (!extend_window(input, error))
            return false;
    *view = held_from(input, offset);
    return true;
}

bool input_view_all(Input *input, Span *view, Error *error) {
    return input_view(input, 0, SIZE_MAX, view, error);
}

bool input_read(Input *input, uint64_t offset, void *into, size_t size, Error *error) {
    if (size == 0)
        return true;
    if (input->seekable && size >= READ_AHEAD)
        return read_file_range(input, offset, into, size, error);
    Span view;
    if (!input_view(input, offset, size, &view, error))
        return false;
    if (view.size < size)
        return FAIL_CUT_SHORT(error);
    memcpy(into, view.data, size);
    return true;
}

void input_release(Input *input, uint64_t offset) {
    if (input->seekable || offset <= input->held_at)
        return;
    input->held = held_from(input, offset);
    input->held_at = offset;
}
