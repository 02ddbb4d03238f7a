#include "batch/forecast.h"

#include "convert/resident.h"

#include <stdlib.h>
#include <unistd.h>

// Starting CUDA, the first wave's latency and the process's slower exit take about this long together.
#define BREAK_EVEN_MS (getenv("X_BE") ? atof(getenv("X_BE")) : 400)
static const double LONG_BATCH_MS = 1200;

// The GPU takes about twice as long over one file as a core does. It wins by having many in flight.
enum { MIN_FILES_PER_WORKER = 4 };

// Looking at a file costs under a hundredth of converting it.
enum { MIN_SAMPLES = 4, MAX_SAMPLES = 48, FILES_PER_SAMPLE = 8 };

// One core's time, fitted on a 2 GHz Xeon. It need only be right within a factor of two.
static double cpu_ms_for(const PngRequest *request) {
    double pixels = (double)request->width * request->height;
    return ((double)request->data_bytes * 6 + pixels * (request->stored_channels + 2.5)) / 1e6;
}

// 0 if the GPU would not get the file.
static double cpu_ms_saved(Run *run, const PlanItem *item) {
    Task task = run_task_for(run, item);
    PngRequest request;
    bool is_skipped = run->batch->skip_existing && access(item->output, F_OK) == 0;
    ResidentFile *file = is_skipped ? NULL : resident_open(&task, &request);
    if (!file)
        return 0;
    resident_close(file);
    return cpu_ms_for(&request);
}

Forecast forecast_batch(Run *run) {
    size_t files = plan_size(run->batch->plan), suited = 0;
    if (files < MIN_FILES_PER_WORKER * (size_t)run->workers)
        return FORECAST_CPU;
    size_t samples = MAX(MIN(files / FILES_PER_SAMPLE, MAX_SAMPLES), MIN_SAMPLES);
    double ms = 0;
    for (size_t k = 0; k < samples; k++) {
        // The offset within each stretch varies, so that names that alternate by kind are all seen.
        size_t item = k * files / samples + k % (files / samples);
        double saved = cpu_ms_saved(run, &plan_items(run->batch->plan)[item]);
        ms += saved;
        suited += saved > 0;
    }
    double per_worker = (double)files / (double)samples / run->workers;
    if (ms * per_worker < BREAK_EVEN_MS || (double)suited * per_worker < MIN_FILES_PER_WORKER)
        return FORECAST_CPU;
    return ms * per_worker < LONG_BATCH_MS ? FORECAST_BOTH : FORECAST_GPU;
}
