// The files that no output of a batch may replace: its inputs, and the outputs that it has written. They are
// known by identity, since links and case-blind file systems give one file several names. Any thread may
// call.
#pragma once

#include "batch/plan.h"

#include <pthread.h>

// The inputs are examined on the first question, which comes only when an output exists already.
typedef struct {
    const Plan *plan;
    pthread_mutex_t lock;
    void *tree;
    bool has_inputs;
    bool incomplete; // memory ran out, so every file counts as taken, which loses nothing
} TakenFiles;

TakenFiles taken_files_of(const Plan *plan);
void taken_files_add(TakenFiles *taken, const char *path);

// `taken` is a TakenFiles.
bool taken_files_have(void *taken, const struct stat *file);
void taken_files_free(TakenFiles *taken);
