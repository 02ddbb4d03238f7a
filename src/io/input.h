// Bytes by offset, from a file, a pipe or memory. One thread at a time.
//
// Files are read, not mapped: a mapped file that shrinks kills the process. What has come from a pipe is
// held until it is released, so that a parser can look ahead and come back.
#pragma once

#include "base/buffer.h"

#include <sys/stat.h>

typedef struct {
    int fd; // -1 for memory
    bool owns_fd;
    bool seekable;
    bool drained; // nothing more will come from a pipe
    struct stat status;
    uint64_t origin; // the file position of offset 0: stdin may be part-way through a file
    uint64_t size;   // when seekable
    Buffer window;
    Span held; // the bytes at hand: in `window`, or the caller's memory
    uint64_t held_at;
    double read_ms;
} Input;

// "-" is stdin. After a failure there is nothing to close.
bool input_open(Input *input, const char *path, Error *error);
Input input_of_memory(Span bytes);
void input_close(Input *input);

// The bytes from `offset` on: at least `want` unless the input ends first. Valid until the next call.
bool input_view(Input *input, uint64_t offset, size_t want, Span *view, Error *error);
bool input_view_all(Input *input, Span *view, Error *error);

// Exactly `size` bytes; fewer means that the file is cut short.
bool input_read(Input *input, uint64_t offset, void *into, size_t size, Error *error);

// Promises that nothing before `offset` will be asked for again.
void input_release(Input *input, uint64_t offset);
