// The GPU's share of a batch. No thread belongs to it: the batch's workers start CUDA, feed files to the
// engine and deliver the results, between files of their own.
#pragma once

#include "convert/trust.h"
#include "gpu/engine.h"
#include "schedule/forecast.h"

typedef struct {
    size_t resident; // files decoded and encoded on the GPU
    size_t rejected; // files whose data the GPU did not accept, and left to the host codecs
    Error gpu_error; // unless STATUS_OK, why the GPU was given up
    bool gpu_failed; // and that it was there, but full or broken
} BatchSummary;

// It moves only forwards through these states, and may stop in any of them:
//
//   declined    `wanted` is false
//   starting    `wanted`; set by gpu_share_begin, or by the worker that finds a stream worth it
//   running     and `engine`; set by whoever wins `opening`, and kept until gpu_share_end
//   given up    `gpu_error`, and `wanted` is false again; set by any worker. Files in flight still come back
//               through the engine.
typedef struct {
    // Fixed once the workers run.
    Queue *queue;
    bool demanded; // the user asked for the GPU, so the CPU does not stand in
    bool watches_stream;
    StreamWatch watch;
    // Fixed once `wanted` is set.
    Forecast forecast;
    double patience_ends_ms; // from then on no worker waits for CUDA to start

    atomic_bool wanted, opening;
    _Atomic(Engine *) engine;
    pthread_mutex_t lock; // guards `gpu_error`, which keeps the first cause
    Error gpu_error;

    atomic_bool is_proven; // some file has passed its check
    atomic_bool proving;   // until then, held by the one worker that may deliver
    Trust trust;
    atomic_size_t delivered, rejected;
} GpuShare;

// Before the workers start, and after they have ended. Call both whatever the result.
bool gpu_share_begin(GpuShare *share, Queue *queue, Error *error);
BatchSummary gpu_share_end(GpuShare *share);

// False if the job is left to the caller. One that the GPU has taken is finished when it is delivered. The
// worker may wait for CUDA's start, or for room; while it waits for room, it delivers other files.
bool gpu_share_feed(GpuShare *share, int worker, Job *job);

// Finishes the job of one file that the engine has handed back. False if there is none just now.
bool gpu_share_deliver_one(GpuShare *share, int worker);
// Delivers until none is in flight.
void gpu_share_deliver_all(GpuShare *share, int worker);
