// An output whose first bytes are known last. A small one waits in memory, and is written in order. A large
// one is written at once and mended at the end; or if the sink cannot be, it waits in a nameless temporary
// file.
#pragma once

#include "io/sink.h"

#include <stdio.h>

// Set `sink`, which is open and empty, and leave the rest zero. One thread at a time.
typedef struct {
    Sink *sink;
    uint64_t size; // written so far
    enum { SPOOL_IS_SMALL, SPOOL_IS_DIRECT, SPOOL_SPILLS } state;
    Buffer waiting;
    FILE *spilled; // what came before `waiting`, or NULL
} Spool;

bool spool_write(Spool *spool, const void *bytes, size_t size, Error *error);
// Puts `head` in place of the first bytes, and completes the sink's contents.
bool spool_finish(Spool *spool, Span head, Error *error);
void spool_free(Spool *spool);
