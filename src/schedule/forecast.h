// Judges whether starting CUDA will repay itself.
#pragma once

#include "schedule/queue.h"

// For the files that the GPU would get. The times are from now on, on typical cores until the real ones have
// been watched.
typedef struct {
    double work;     // in milliseconds of a typical core
    double file_ms;  // what a worker needs for one of them, on average
    double cpu_ms;   // what the workers need for all
    double gpu_ms;   // what the GPU needs for all, with CUDA's start and exit
    double first_ms; // the part of that from the start's end until a file has passed its check
} Forecast;

// Reads the headers of a few files.
Forecast forecast_from_headers(Queue *queue);

// Whether the cores' real speed could turn the answer, and can be seen without holding the GPU up. The same
// model varies twofold with its host's load.
bool forecast_is_worth_watching(const Forecast *forecast);

// Watches the workers, which must be running, for 16 ms, and corrects the forecast by their progress.
void forecast_observe(Forecast *forecast, const Queue *queue);

bool forecast_favours_gpu(const Forecast *forecast);
