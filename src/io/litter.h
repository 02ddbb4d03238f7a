// Temporary files that have a name, tracked so that a signal handler can remove them.
#pragma once

#include <stdbool.h>

typedef struct Litter {
    char *path; // NULL while there is no file
    struct Litter *next;
} Litter;

// Picks an unused hidden name in `folder` and has `create` make the file there. `create` must fail with
// EEXIST if the name is taken. These functions set errno on failure.
bool litter_create(Litter *litter, const char *folder, bool (*create)(const char *path, void *context),
                   void *context);
bool litter_rename(Litter *litter, const char *path);
void litter_remove(Litter *litter);

// Removes every tracked file, and holds up for good each thread that tries to make another. It is
// async-signal-safe, and meant for a handler that then ends the process.
void litter_sweep(void);
