// Judges from a batch's first files whether starting CUDA will repay itself on the rest.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t files;        // converted on the host so far
    size_t suited_files; // those of them that the GPU could have taken
    double suited_ms;    // and the time they took
} Forecast;

bool forecast_favours_gpu(const Forecast *forecast, size_t files_left, int workers);
