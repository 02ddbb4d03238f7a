// A file that is written out of sight, and gets its name only when it is whole. What has that name is judged
// by the overwrite rules at the start, and again at the last moment if it has appeared or changed since.
#pragma once

#include "files/overwrite.h"
#include "files/temporary.h"

// The caller sets the first part. It must not be moved while it is open.
typedef struct {
    const OverwriteRules *rules;
    char *target;  // the path with its links followed; owned
    bool replaces; // `old` is there
    struct stat old;
    bool is_of_batch;
    const struct timespec
        *date; // its modification time, or NULL for the present; may be set until it is published

    int fd;
    bool is_open;
    bool in_memory;     // since the target's folder takes no new file
    bool cannot_rename; // its file system
    bool was_copied;    // over a mounted file
    char *folder;
    TemporaryFile temporary; // has no path while the file has no name
    bool precious;           // the data must be on disk before `old` goes
} Draft;

// Call draft_close whatever the result.
bool draft_open(Draft *draft, bool make_folder, Error *error);
bool draft_publish(Draft *draft, Error *error);
// Discards what was not published. All zeros may be closed too.
void draft_close(Draft *draft);
