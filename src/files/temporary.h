// Temporary files that have a name, tracked so that a signal handler can remove them.
#pragma once

#include <stdbool.h>

typedef struct TemporaryFile {
    char *path;   // NULL while there is no file
    bool is_kept; // it has been renamed or left, and is tracked no more
    struct TemporaryFile *next;
} TemporaryFile;

// Picks an unused hidden name in `folder` and has `create` make the file there. `create` must fail with
// EEXIST if the name is taken. These functions set errno on failure.
bool temporary_create(TemporaryFile *file, const char *folder,
                      bool (*create)(const char *path, void *context), void *context);
// Unless it `may_replace`, this fails with EEXIST if the name is taken.
bool temporary_rename(TemporaryFile *file, const char *path, bool may_replace);
void temporary_remove(TemporaryFile *file);
// Leaves the file where it is for good. `path` stays until temporary_remove.
void temporary_keep(TemporaryFile *file);

// Has a fatal signal wait until `work` is done. It must not allocate or free memory, and nor must `create`;
// but it may rename or keep a temporary file.
bool run_before_any_sweep(bool (*work)(void *context), void *context);

// Removes every tracked file, and holds up for good each thread that tries to make another. It is
// async-signal-safe, and meant for a handler that then ends the process.
void temporary_sweep(void);
