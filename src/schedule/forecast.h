// Judges from a few headers whether starting CUDA will repay itself.
#pragma once

#include "schedule/costs.h"
#include "schedule/queue.h"

typedef struct {
    FileCosts sum;  // over all the files for which the GPU saves work
    double item_ms; // by which each item moves the end of the batch, with the GPU at work
    bool favours_gpu;
} Forecast;

// For the batch's items.
Forecast forecast_batch(const Queue *queue);

typedef struct {
    size_t files, suited, costly;
    FileCosts sum;     // of those that suit the GPU
    double slowest_ms; // alone on the GPU
} Sample;

// All zeros has seen nothing.
typedef struct {
    atomic_size_t seen;
    atomic_bool is_taken; // by the worker that looks, and for good once the GPU pays
    Sample sample;
} StreamWatch;

// Looks at some of a stream's jobs as they pass, and fills `forecast` for the first and only caller that is
// to start the GPU. A pipe is expected to go on for as long again, so that is when the work seen would have
// paid for the start. Any thread may call.
bool forecast_stream(StreamWatch *watch, const Queue *queue, Job *job, Forecast *forecast);
