// What a batch is made of, and the queue that hands each of its jobs to one worker. Any thread may call.
#pragma once

#include "convert/job.h"

#include <stdatomic.h>

// What a stream may hold before it must stop reading, and how long a draw may wait for something to change.
typedef struct {
    size_t held_bytes;  // in all
    size_t ready_bytes; // of finished jobs that wait for their turn
    double patience_ms;
} Room;

typedef enum {
    DRAW_MADE,  // perhaps with a job
    DRAW_LATER, // nothing has moved: the stream waits for its input, its output, or a job that was drawn
    DRAW_END,   // every job has been drawn and closed
} Draw;

// Jobs whose number is not known beforehand, such as the members of archives. Any thread may call.
typedef struct {
    Draw (*draw)(void *context, const Room *room, Job **job);
    void (*close)(void *context, Job *job, const Report *report); // does not wait
    size_t (*jobs_left)(void *context);                           // a guess
    void *context;
} Stream;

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
    // Reports on a member of the archive that `job` reads.
    void (*tell)(void *context, Job *job, const Report *report);
    void *context;

    const Stream *stream; // whose jobs come after the items; or NULL
} Batch;

typedef struct {
    const Batch *batch;
    int workers;
    atomic_size_t next_item;
    Budget budget;
    size_t stream_bytes; // the stream's half of the memory budget
} Queue;

static inline size_t queue_items_left(const Queue *queue) {
    const Batch *batch = queue->batch;
    size_t taken = queue->next_item, left = batch->count - MIN(taken, batch->count);
    return left + (batch->stream ? batch->stream->jobs_left(batch->stream->context) : 0);
}

// What a worker may hold without a claim on the budget. One that feeds the GPU can have none, since it
// converts other files while it waits for room.
static inline size_t queue_unclaimed_bytes(const Queue *queue) {
    return queue->budget.total / 2 / (size_t)queue->workers;
}

// `*job` is NULL if there is nothing to run this time; otherwise end it with one of the next two. `has_gpu`
// says that files may be in flight there.
Draw queue_take(Queue *queue, bool has_gpu, Job **job);
void queue_finish(Queue *queue, Job *job, const Report *report);
// Converts or compares with the host codecs, and finishes the job.
void queue_run_on_host(Queue *queue, Job *job);

// Turns a refusal into the warning that the input is passed over, or under --strict into that error. `input`
// may be NULL.
void report_passing_over(Report *report, const Options *options, const char *input);
