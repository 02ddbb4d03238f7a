#include "batch/forecast.h"

#include "convert/resident.h"

// Starting CUDA and the process's slower exit cost about this much.
static const double CUDA_OVERHEAD_MS = 400;

// The GPU's first file, with its check, takes this many times what a core needs. The GPU wins by having many
// in flight.
static const double GPU_LATENCY_IN_FILES = 2.5;

// Few enough that looking costs a short batch next to nothing.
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
    ResidentFile *file = run_skips(run, item) ? NULL : resident_open(&task, &request);
    if (!file)
        return 0;
    resident_close(file);
    return cpu_ms_for(&request);
}

bool forecast_favours_gpu(Run *run) {
    size_t files = plan_size(run->batch->plan), suited = 0;
    if (files < MIN_SAMPLES || (double)files <= GPU_LATENCY_IN_FILES * run->workers)
        return false;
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
    return suited > 0 && ms * per_worker > CUDA_OVERHEAD_MS + GPU_LATENCY_IN_FILES * ms / (double)suited;
}
