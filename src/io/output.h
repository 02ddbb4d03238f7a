// Where bytes go. A file appears whole, on commit, or not at all; a stream is written as the work goes.
// One thread at a time, and an open Output must not be moved.
#pragma once

#include "base/buffer.h"
#include "io/litter.h"

#include <sys/stat.h>

typedef enum { OUTPUT_MEMORY, OUTPUT_STREAM, OUTPUT_FILE } OutputKind;

// All zeros collects the bytes in `memory`.
typedef struct {
    OutputKind kind;
    Buffer memory;
    const char *path; // as the user named it; borrowed
    int fd;
    bool owns_fd;
    char *target; // `path` with its links followed
    char *folder; // of `target`
    Litter temporary;
    bool replaces; // a file is there already
    struct stat old;
    bool sync; // set by the caller: the data must be on disk before the old file goes
    double write_ms;
} Output;

// "-" is stdout. Nothing that exists is changed yet. Call output_close whatever the result.
bool output_open(Output *output, const char *path, Error *error);
bool output_write(Output *output, const void *bytes, size_t size, Error *error);
bool output_commit(Output *output, Error *error);

// Discards a file that was not committed.
void output_close(Output *output);

// Whether `path` is "-" or a link to what stdout is, such as /dev/stdout.
bool output_is_stdout(const char *path);

static inline bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
