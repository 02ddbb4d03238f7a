#include "batch/forecast.h"

#include "batch/pace.h"
#include "convert/resident.h"

// Starting CUDA and the process's slower exit cost about this much.
static const double CUDA_OVERHEAD_MS = 380;

// The GPU's first file, with its check, takes this many times what a typical core needs. The GPU wins by
// having many in flight.
static const double GPU_LATENCY_IN_FILES = 1.7;

// Cores are taken to be at most this much faster or slower than typical ones.
static const double PACE_RANGE = 2;

// Few enough that looking costs a short batch next to nothing.
enum { MIN_SAMPLES = 4, MAX_SAMPLES = 48, FILES_PER_SAMPLE = 8 };

typedef struct {
    size_t suited[MAX_SAMPLES]; // the sampled items that the GPU would get
    size_t suited_count;
    double cpu_ms, gpu_ms; // for all such files, on typical cores; and on the GPU, near its break-even
} Survey;

// 0 if the GPU would not get the file.
static double cpu_ms_saved(Run *run, const PlanItem *item) {
    Task task = run_task_for(run, item);
    PngRequest request;
    ResidentFile *file = run_skips(run, item) ? NULL : resident_open(&task, &request);
    if (!file)
        return 0;
    resident_close(file);
    return pace_typical_ms(&request);
}

static Survey survey_files(Run *run, size_t files) {
    Survey survey = {0};
    size_t samples = MAX(MIN(files / FILES_PER_SAMPLE, MAX_SAMPLES), MIN_SAMPLES);
    double ms = 0;
    for (size_t k = 0; k < samples; k++) {
        // The offset within each stretch varies, so that names that alternate by kind are all seen.
        size_t item = k * files / samples + k % (files / samples);
        double saved = cpu_ms_saved(run, &plan_items(run->batch->plan)[item]);
        ms += saved;
        if (saved > 0)
            survey.suited[survey.suited_count++] = item;
    }
    survey.cpu_ms = ms * (double)files / (double)samples / run->workers;
    survey.gpu_ms = CUDA_OVERHEAD_MS + GPU_LATENCY_IN_FILES * ms / (double)MAX(survey.suited_count, 1);
    return survey;
}

bool forecast_favours_gpu(Run *run) {
    size_t files = plan_size(run->batch->plan);
    if (files < MIN_SAMPLES || (double)files <= GPU_LATENCY_IN_FILES * run->workers)
        return false;
    Survey survey = survey_files(run, files);
    double repaid = survey.cpu_ms / survey.gpu_ms;
    bool is_close = repaid > 1 / PACE_RANGE && repaid < PACE_RANGE;
    return repaid * (is_close ? pace_measure(run, survey.suited, survey.suited_count) : 1) > 1;
}
