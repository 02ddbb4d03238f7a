// Judges from a few headers whether starting CUDA will repay itself.
#pragma once

#include "schedule/costs.h"
#include "schedule/queue.h"

typedef struct {
    FileCosts sum;  // over all the files for which the GPU saves work
    double item_ms; // by which each item moves the end of the batch, with the GPU at work
    bool favours_gpu;
} Forecast;

Forecast forecast_batch(const Queue *queue);
