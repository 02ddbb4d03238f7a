// Tells whether a file is one of a plan's inputs, so that one file's output never replaces another's input.
#pragma once

#include "batch/plan.h"

#include <pthread.h>

typedef struct {
    dev_t device;
    ino_t inode;
} FileIdentity;

// The inputs are examined on the first question, which comes only when an output exists already.
typedef struct {
    const Plan *plan;
    pthread_mutex_t lock;
    FileIdentity *sorted;
    size_t count;
} InputSet;

InputSet input_set_of(const Plan *plan);

// `set` is an InputSet. Any thread may ask. If memory runs out the answer is yes, which loses nothing.
bool input_set_has(void *set, const struct stat *file);
void input_set_free(InputSet *set);
