#include "schedule/forecast.h"

#include "convert/resident.h"

// Measured on an H100. The first wave also loads the kernels and takes its memory.
static const double CUDA_START_MS = 220, FIRST_WAVE_MS = 20, CUDA_EXIT_MS = 135;
static const double GPU_IN_TYPICAL_CORES = 140;

// The first result's check runs on several cores, and gains no more than this by them.
enum { CHECK_SPEEDUP = 3 };

// Workers end their last files at different times. This part of a file's time is lost by that.
static const double TAIL_IN_FILES = 0.4;

// Cores are taken to be at most this much faster or slower than typical ones.
static const double SPEED_RANGE = 2;

// A processor with power to spare runs up to this much faster in a batch's first tenth of a second. So that
// much of a lead over typical cores is not believed.
static const double SPRINT = 1.3;

// A batch of fewer files than the least sample is left to the CPU.
enum { MIN_SAMPLES = 4, MAX_SAMPLES = 48 };

// Some formats are read whole for a look. From this size on, that takes over half a millisecond.
enum { COSTLY_BYTES = 2 << 20 };

// At first the workers are starting and touching new memory. The GPU is delayed by as long as they are
// watched.
static const double SETTLE_MS = 7, WATCH_MS = 9;

typedef struct {
    size_t files, suited, costly;
    double typical_ms; // of those that suit the GPU
} Sample;

static void add_to_sample(Sample *sample, const Queue *queue, size_t item) {
    const Batch *batch = queue->batch;
    sample->files++;
    Job *job = resident_may_take(batch->likely_codec(batch->context, item), batch->options)
                   ? batch->sample(batch->context, item)
                   : NULL;
    if (!job)
        return;
    size_t held_bytes = resident_held_bytes(job);
    ResidentFile *file = held_bytes <= queue_unclaimed_bytes(queue) ? resident_open(job) : NULL;
    if (file) {
        sample->suited++;
        sample->costly += held_bytes >= COSTLY_BYTES;
        sample->typical_ms += resident_typical_ms(file);
        resident_close(file);
    }
    batch->close(batch->context, job, NULL);
}

// Steps of the golden ratio cover the batch evenly wherever they stop. Odd and even items take turns, since
// names may alternate by kind.
static size_t item_to_sample(size_t look, size_t files) {
    uint32_t fraction = (uint32_t)(look + 1) * 0x9E3779B9u;
    size_t pairs = files / 2;
    return 2 * (size_t)(fraction / 0x1p32 * (double)pairs) + look % 2;
}

// All workers wait for the looks, so there are no more of the costly ones than each worker has files.
static Sample take_sample(const Queue *queue) {
    size_t files = queue->batch->count, files_each = divide_up(files, (size_t)queue->workers);
    size_t most = MIN(MAX(files_each, MIN_SAMPLES), MAX_SAMPLES), most_costly = MIN(files_each, MIN_SAMPLES);
    Sample sample = {0};
    while (sample.files < most && sample.costly < most_costly)
        add_to_sample(&sample, queue, item_to_sample(sample.files, files));
    return sample;
}

// Fewer files than threads share those, and have no tail.
static double cpu_ms_for(const Forecast *forecast, const Batch *batch, double work_ms) {
    double tail_ms = TAIL_IN_FILES * forecast->file_ms * MIN((double)batch->count / batch->threads, 1);
    return work_ms / batch->threads + tail_ms;
}

Forecast forecast_from_headers(Queue *queue) {
    const Batch *batch = queue->batch;
    Sample sample = batch->count >= MIN_SAMPLES ? take_sample(queue) : (Sample){0};
    if (sample.suited == 0)
        return (Forecast){0};
    Forecast forecast = {.work = sample.typical_ms * (double)batch->count / (double)sample.files,
                         .file_ms = sample.typical_ms / (double)sample.suited};
    forecast.cpu_ms = cpu_ms_for(&forecast, batch, forecast.work);
    forecast.first_ms = forecast.file_ms / MIN(batch->threads, CHECK_SPEEDUP);
    if (gpu_state(batch->gpu) != GPU_READY) {
        forecast.first_ms += FIRST_WAVE_MS;
        forecast.gpu_ms = CUDA_START_MS + CUDA_EXIT_MS;
    }
    // Half of the workers go on converting beside the GPU.
    forecast.gpu_ms += forecast.first_ms + forecast.work / (GPU_IN_TYPICAL_CORES + batch->threads / 2.0);
    return forecast;
}

// A very large file may show no progress for as long as it is watched. It is then not called off, and would
// outlast CUDA's start.
bool forecast_is_worth_watching(const Forecast *forecast) {
    return forecast->cpu_ms * SPEED_RANGE > forecast->gpu_ms &&
           forecast->cpu_ms < forecast->gpu_ms * SPEED_RANGE && forecast->file_ms < CUDA_START_MS;
}

void forecast_observe(Forecast *forecast, const Queue *queue) {
    const Clock *clock = queue->clock;
    clock->sleep_ms(SETTLE_MS);
    double start = clock->now_ms();
    uint64_t before = queue->meter;
    clock->sleep_ms(WATCH_MS);
    uint64_t after = queue->meter;
    // A batch that opens with other kinds of file tells nothing.
    if (after == before)
        return;
    double slowness = (clock->now_ms() - start) * queue->batch->threads / ((double)(after - before) / 1e6);
    if (slowness < 1)
        slowness = MIN(slowness * SPRINT, 1);
    forecast->file_ms *= slowness;
    forecast->cpu_ms = cpu_ms_for(forecast, queue->batch, (forecast->work - (double)after / 1e6) * slowness);
}

bool forecast_favours_gpu(const Forecast *forecast) {
    return forecast->cpu_ms > forecast->gpu_ms;
}
