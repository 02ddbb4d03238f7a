#include "schedule/forecast.h"

#include "convert/resident.h"

// A batch of fewer files than the least sample is left to the CPU.
enum { MIN_SAMPLES = 4, MAX_SAMPLES = 48 };

// Some formats are read whole for a look. From this size on, that takes over half a millisecond.
enum { COSTLY_BYTES = 2 << 20 };

// The first result's check runs on several cores, and gains no more than this by them.
enum { CHECK_SPEEDUP = 3 };

// Workers end their last files at different times. This part of a file's time is lost by that.
static const double TAIL_IN_FILES = 0.4;

static void add_job(Sample *sample, const Queue *queue, Job *job) {
    size_t held_bytes = resident_held_bytes(job);
    ResidentFile *file = held_bytes <= queue_unclaimed_bytes(queue) ? resident_open(job) : NULL;
    FileCosts costs = file ? costs_of(&file->request) : (FileCosts){0};
    sample->costly += held_bytes >= COSTLY_BYTES;
    if (gpu_saves_work(costs)) {
        sample->suited++;
        sample->sum.cpu_ms += costs.cpu_ms;
        sample->sum.worker_ms += costs.worker_ms;
        sample->sum.device_ms += costs.device_ms;
        sample->slowest_ms = MAX(sample->slowest_ms, costs.alone_on_gpu_ms);
    }
    if (file)
        resident_close(file);
}

static void add_to_sample(Sample *sample, const Queue *queue, size_t item) {
    const Batch *batch = queue->batch;
    sample->files++;
    Job *job = resident_may_take(batch->likely_codec(batch->context, item), batch->options)
                   ? batch->sample(batch->context, item)
                   : NULL;
    if (!job)
        return;
    add_job(sample, queue, job);
    batch->close(batch->context, job, NULL);
}

// Strides of the golden ratio cover the batch evenly wherever they stop. Odd and even items take turns, since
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

static Forecast forecast_of(Sample sample, size_t files, const Batch *batch) {
    if (sample.suited == 0 || files == 0)
        return (Forecast){0};
    double scale = (double)files / (double)sample.files, file_ms = sample.sum.cpu_ms / (double)sample.suited;
    FileCosts sum = {.cpu_ms = sample.sum.cpu_ms * scale,
                     .worker_ms = sample.sum.worker_ms * scale,
                     .device_ms = sample.sum.device_ms * scale};
    // Fewer files than threads share those, and have no tail.
    double tail_ms = TAIL_IN_FILES * file_ms * MIN((double)files / batch->threads, 1);
    // With a GPU, the batch waits for the slowest file and for the first check.
    double waits_ms = sample.slowest_ms + file_ms / MIN(batch->threads, CHECK_SPEEDUP);
    double start_ms = gpu_state(batch->gpu) == GPU_READY ? 0 : GPU_START_MS;
    double shared_ms = batch_ms_with_gpu(sum, batch->threads);
    return (Forecast){.sum = sum,
                      .item_ms = shared_ms / (double)files,
                      .favours_gpu =
                          start_ms + waits_ms + shared_ms < batch_ms_on_cpu(sum, batch->threads) + tail_ms};
}

Forecast forecast_batch(const Queue *queue) {
    const Batch *batch = queue->batch;
    return forecast_of(batch->count >= MIN_SAMPLES ? take_sample(queue) : (Sample){0}, batch->count, batch);
}

bool forecast_stream(StreamWatch *watch, const Queue *queue, Job *job, Forecast *forecast) {
    enum { STRIDE = 17 }; // a prime, since members may alternate by kind
    size_t seen = watch->seen++;
    if ((seen >= MAX_SAMPLES && seen % STRIDE != 0) || atomic_exchange(&watch->is_taken, true))
        return false;
    watch->sample.files++;
    add_job(&watch->sample, queue, job);
    Forecast now = forecast_of(watch->sample, queue_items_left(queue), queue->batch);
    bool pays = watch->sample.files >= MIN_SAMPLES && now.favours_gpu;
    if (pays)
        *forecast = now;
    watch->is_taken = pays;
    return pays;
}
