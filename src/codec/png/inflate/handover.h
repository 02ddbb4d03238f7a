// Passes runs of bytes, in order and without a copy, from threads that make them to one reader at a time.
#pragma once

#include "base/shared.h"

#include <pthread.h>

enum { MAX_WAITING_RUNS = 16 };

// All of it is under the lock. Makers raise `given`, and the reader `taken`. Either side may close it: the
// reader then gets what has been given, and makers wait no more.
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Span runs[MAX_WAITING_RUNS];
    size_t given, taken;
    bool closed;
} Handover;

Handover handover_new(void);
void handover_close(Handover *handover);

// Returns the run's ticket. Its bytes must stay as they are until that has been awaited, or the reader is
// gone.
size_t handover_give(Handover *handover, Span run);
// Waits until the run has been taken; a ticket of 0 has. False once the handover is closed.
bool handover_await(Handover *handover, size_t ticket);

// Returns fewer than `size` only once the handover is closed.
size_t handover_take(Handover *handover, uint8_t *into, size_t size);
