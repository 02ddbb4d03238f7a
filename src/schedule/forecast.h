// Judges whether starting CUDA will repay itself.
#pragma once

#include "schedule/queue.h"

// For the files that the GPU would get. The times are from now on, on typical cores until the real ones have
// been watched.
typedef struct {
    double work;    // in milliseconds of a typical core
    double file_ms; // what a worker needs for one of them, on average
    double cpu_ms;  // what the workers need for all

    double start_ms; // until CUDA is up
    double first_ms; // from then until a file has come back and passed its check
    double rest_ms;  // from then until the last one has
    double exit_ms;  // what CUDA adds to the process's exit
} Forecast;

// Reads the headers of a few files.
Forecast forecast_from_headers(Queue *queue);

// Whether the cores' real speed could turn the answer, and can be seen without holding the GPU up. The same
// model varies twofold with its host's load.
bool forecast_is_worth_watching(const Forecast *forecast);

// Watches the workers, which must be running, for 16 ms, and corrects the forecast by their progress.
void forecast_observe(Forecast *forecast, const Queue *queue);

bool forecast_favours_gpu(const Forecast *forecast);
