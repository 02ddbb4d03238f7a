// What a batch is made of, and the queue that hands each of its jobs to one worker. Any thread may call.
#pragma once

#include "convert/job.h"

#include <stdatomic.h>

// The owner numbers its items from 0, and makes a job of each on request. Any thread may call.
typedef struct {
    size_t count;
    const Options *options;
    Gpu *gpu; // NULL for the CPU alone
    int threads;
    bool compares;

    // Called once for each item. NULL if there is nothing to run: the owner has then reported the item.
    Job *(*open)(void *context, size_t item);
    // A job only to look at, without effect on the item; or NULL.
    Job *(*sample)(void *context, size_t item);
    // Ends a job from either. `report` is NULL for a sample.
    void (*close)(void *context, Job *job, const Report *report);
    // What the item probably is, without reading it; NULL if nothing tells.
    const Codec *(*likely_codec)(void *context, size_t item);
    void *context;
} Batch;

typedef struct {
    const Batch *batch;
    int workers;
    atomic_size_t next_item;
    Budget budget;
} Queue;

static inline size_t queue_items_left(const Queue *queue) {
    size_t taken = queue->next_item;
    return queue->batch->count - MIN(taken, queue->batch->count);
}

// What a worker may hold without a claim on the budget. One that feeds the GPU can have none, since it
// converts other files while it waits for room.
static inline size_t queue_unclaimed_bytes(const Queue *queue) {
    return queue->budget.total / 2 / (size_t)queue->workers;
}

// False when no item is left. `*job` is NULL for an item that needs no work; otherwise end it with one of the
// next two.
bool queue_take(Queue *queue, Job **job);
void queue_finish(Queue *queue, Job *job, const Report *report);
// Converts or compares with the host codecs, and finishes the job.
void queue_run_on_host(Queue *queue, Job *job);
