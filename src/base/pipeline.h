// Runs numbered items through a list of phases on several threads.
//
// A worker (a thread) carries one item through all the phases, so the item's data stays in that core's cache.
// A phase marked `in_order` sees the items one at a time and in order, and may keep state between them.
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { PIPELINE_MAX_PHASES = 8 };

typedef struct {
    bool (*run)(void *context, int worker, size_t item, Error *error);
    bool in_order;
} Phase;

// On failure `error` is that of the earliest item that failed, however many workers there are.
bool pipeline_run(const Phase *phases, size_t phase_count, void *context, size_t items, int workers,
                  Error *error);
