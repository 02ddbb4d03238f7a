#include "schedule/forecast.h"

#include "convert/resident.h"

// Measured on an H100. The first wave also loads the kernels and takes its memory.
static const double CUDA_START_MS = 230, FIRST_WAVE_MS = 20, CUDA_EXIT_MS = 140;
static const double GPU_IN_TYPICAL_CORES = 140;

// The first result's check runs on several cores, and gains no more than this by them.
enum { CHECK_SPEEDUP = 3 };

// Workers end their last files at different times. This part of a file's time is lost by that.
static const double TAIL_IN_FILES = 0.4;

// Cores are taken to be at most this much faster or slower than typical ones.
static const double SPEED_RANGE = 2;

// With no more files than this, the GPU's first result comes too late.
enum { TOO_FEW_FILES = 3 };

// Some formats are read whole for a look. A few of those tell enough, if they are large.
enum { MAX_SAMPLES = 48, ENOUGH_FILES = 4, ENOUGH_BYTES = 16 << 20 };

// At first the workers are starting and touching new memory. The GPU is delayed by as long as they are
// watched.
static const double SETTLE_MS = 7, WATCH_MS = 9;

typedef struct {
    size_t files, suited, held_bytes;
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
        sample->held_bytes += held_bytes;
        sample->typical_ms += resident_typical_ms(file);
        resident_close(file);
    }
    batch->close(batch->context, job, NULL);
}

// A look takes about 2% of a file's time, and all workers wait for it, so there are no more looks than each
// has files. Steps of the golden ratio cover the batch evenly wherever they stop, and do not fall in with
// names that alternate by kind.
static Sample take_sample(const Queue *queue) {
    size_t files = queue->batch->count, most = MIN(divide_up(files, (size_t)queue->workers), MAX_SAMPLES);
    Sample sample = {0};
    while (sample.files < most && (sample.suited < ENOUGH_FILES || sample.held_bytes < ENOUGH_BYTES)) {
        uint32_t fraction = (uint32_t)sample.files * 0x9E3779B9u;
        add_to_sample(&sample, queue, (size_t)(fraction / 0x1p32 * (double)files));
    }
    return sample;
}

// Fewer files than threads share those, and have no tail.
static double cpu_ms_for(const Forecast *forecast, const Batch *batch, double work_ms) {
    double tail_ms = TAIL_IN_FILES * forecast->file_ms * MIN((double)batch->count / batch->threads, 1);
    return work_ms / batch->threads + tail_ms;
}

Forecast forecast_from_headers(Queue *queue) {
    const Batch *batch = queue->batch;
    Sample sample = batch->count > TOO_FEW_FILES ? take_sample(queue) : (Sample){0};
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
    forecast->file_ms *= slowness;
    forecast->cpu_ms = cpu_ms_for(forecast, queue->batch, (forecast->work - (double)after / 1e6) * slowness);
}

bool forecast_favours_gpu(const Forecast *forecast) {
    return forecast->cpu_ms > forecast->gpu_ms;
}
