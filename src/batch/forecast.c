#include "batch/forecast.h"

// Starting CUDA and ending a process that has used it cost about half a second, during most of which the CPU
// works on. With this much CPU time to go, the GPU's gain on the rest outweighs that.
static const double BREAK_EVEN_MS = 1000;

// The GPU takes about as long over one file as a core does. It wins by having many in flight.
enum { MIN_FILES_PER_WORKER = 8 };

bool forecast_favours_gpu(const Forecast *forecast, size_t files_left, int workers) {
    // The first file of each worker is slow, since it faults in the buffers.
    if (forecast->files < 2 * (size_t)workers)
        return false;
    double files_ahead = (double)files_left / (double)forecast->files / workers;
    return forecast->suited_ms * files_ahead >= BREAK_EVEN_MS &&
           (double)forecast->suited_files * files_ahead >= MIN_FILES_PER_WORKER;
}
