// Judges from the headers of a few of a batch's files whether starting CUDA will repay itself.
#pragma once

#include "batch/run.h"

typedef enum {
    FORECAST_CPU,  // the CPU will be done before the GPU could make up for its start
    FORECAST_BOTH, // the GPU will help
    FORECAST_GPU,  // it will do nearly everything, so what matters most is that it gets going
} Forecast;

Forecast forecast_batch(Run *run);
