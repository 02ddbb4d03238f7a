// Whether a batch uses the GPU, and getting the engine open for it. gpu_feed.c then sends it files, and
// gpu_delivery.c writes the results. All three run on the batch's workers, between files of their own.
#pragma once

#include "gpu/engine.h"
#include "schedule/forecast.h"

// A batch moves only forwards through these states, and may stop in any of them:
//
//   undecided               `undecided`, while the observer watches the workers
//   declined                `wanted` is false
//   starting                `wanted`; set by gpu_startup_begin, or by the observer in a close call
//   running                 and `engine`; set by whoever wins `opening`, and kept until gpu_startup_end
//   given up                `gpu_error`, and `wanted` is false again; set by any worker. Files in flight
//                           still come back through the engine.
typedef struct {
    Queue *queue;
    bool demanded; // the user asked for the GPU, so the CPU does not stand in
    atomic_bool undecided, wanted, opening;
    atomic_bool calls_off; // the files that were begun while it was undecided; set after `wanted`
    _Atomic(Engine *) engine;
    double opened_ms; // written before `engine`

    // Only the thread that decides writes these, before it sets `wanted`.
    Forecast forecast;
    double patience_ends_ms; // from then on no worker waits for CUDA to start

    pthread_t observer;
    bool has_observer;

    pthread_mutex_t lock; // guards `gpu_error`, which keeps the first cause
    Error gpu_error;
} GpuStartup;

// Before the workers start, and after they have ended. Call both whatever the result.
bool gpu_startup_begin(GpuStartup *startup, Queue *queue, Error *error);
void gpu_startup_end(GpuStartup *startup);

// The engine, or NULL if the caller's next file is for the CPU. It may wait while CUDA starts.
Engine *gpu_startup_engine(GpuStartup *startup);

// Whether so little is left that the workers would have it done before an idle GPU's first result.
bool gpu_startup_is_too_late(const GpuStartup *startup);

// Gives the GPU up if the engine has failed, and returns why; otherwise STATUS_OK.
Error gpu_startup_notice_failure(GpuStartup *startup);
