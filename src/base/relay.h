// Runs numbered items through a list of steps on several threads.
//
// A thread (a lane) carries one item through all the steps, so the item's data stays in that core's cache.
// A step marked `in_order` sees the items one at a time and in order, and may keep state between them.
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { RELAY_MAX_STEPS = 8 };

typedef struct {
    bool (*run)(void *context, int lane, size_t item, Error *error);
    bool in_order;
} RelayStep;

// On failure `error` is that of the earliest item that failed, however many lanes there are.
bool relay_run(const RelayStep *steps, size_t step_count, void *context, size_t items, int lanes,
               Error *error);
