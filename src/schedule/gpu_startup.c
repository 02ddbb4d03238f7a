#include "schedule/gpu_startup.h"

#include "base/threads.h"
#include "convert/resident.h"

#include <sys/resource.h>

// Well over what CUDA usually takes to start. A card that has to be woken first can take seconds.
static const double START_PATIENCE_MS = 700;

static void give_up(GpuStartup *startup, const Error *cause) {
    pthread_mutex_lock(&startup->lock);
    if (startup->gpu_error.status == STATUS_OK)
        startup->gpu_error = *cause;
    pthread_mutex_unlock(&startup->lock);
    startup->wanted = false;
}

Error gpu_startup_notice_failure(GpuStartup *startup) {
    Error failure = engine_status(startup->engine).failure;
    if (failure.status != STATUS_OK)
        give_up(startup, &failure);
    return failure;
}

static bool may_have_resident_files(const Batch *batch) {
    if (!resident_may_take(NULL, batch->options))
        return false;
    for (size_t k = 0; k < batch->count; k++)
        if (resident_may_take(batch->likely_codec(batch->context, k), batch->options))
            return true;
    return false;
}

// Each file in flight keeps its descriptor. The rest are for the standard streams and CUDA, and for each
// worker's input, output and folder.
static size_t descriptors_to_spare(int workers) {
    size_t reserved = 64 + 3 * (size_t)workers;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return SIZE_MAX;
    return limit.rlim_cur > reserved ? limit.rlim_cur - reserved : 0;
}

static bool open_engine(GpuStartup *startup, Error *error) {
    Queue *queue = startup->queue;
    Engine *engine;
    if (!engine_open(queue->batch->gpu, queue->workers, SIZE_MAX, &engine, error))
        return false;
    size_t files = queue_items_left(queue) + (size_t)queue->workers;
    size_t descriptors = descriptors_to_spare(queue->workers);
    engine_expect(engine, MIN(files, descriptors));
    startup->opened_ms = queue->clock->now_ms();
    startup->engine = engine;
    return true;
}

// The first thread to find CUDA started opens the engine.
static void open_engine_if_started(GpuStartup *startup) {
    Error error;
    if (gpu_state(startup->queue->batch->gpu) != GPU_STARTING && !atomic_exchange(&startup->opening, true) &&
        !open_engine(startup, &error))
        give_up(startup, &error);
}

static void decide(GpuStartup *startup) {
    if (forecast_favours_gpu(&startup->forecast)) {
        startup->patience_ends_ms = startup->queue->clock->now_ms() + START_PATIENCE_MS;
        bool has_driver = gpu_start(startup->queue->batch->gpu);
        startup->wanted = true;
        startup->calls_off = has_driver;
        open_engine_if_started(startup);
    }
    startup->undecided = false;
}

static void *observe_and_decide(void *context) {
    GpuStartup *startup = context;
    forecast_observe(&startup->forecast, startup->queue);
    decide(startup);
    return NULL;
}

static void begin_auto(GpuStartup *startup) {
    startup->forecast = forecast_from_headers(startup->queue);
    startup->undecided = true;
    startup->has_observer = forecast_is_worth_watching(&startup->forecast) &&
                            thread_start(&startup->observer, observe_and_decide, startup);
    if (!startup->has_observer)
        decide(startup);
}

bool gpu_startup_begin(GpuStartup *startup, Queue *queue, Error *error) {
    const Batch *batch = queue->batch;
    *startup = (GpuStartup){.queue = queue,
                            .demanded = batch->options->backend == BACKEND_CUDA,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!batch->gpu || batch->compares || !may_have_resident_files(batch))
        return true;
    if (startup->demanded) {
        startup->wanted = true;
        return open_engine(startup, error);
    }
    // With every file checked on the CPU, the GPU has nothing to win.
    if (!batch->options->verify)
        begin_auto(startup);
    return true;
}

void gpu_startup_end(GpuStartup *startup) {
    if (startup->has_observer)
        pthread_join(startup->observer, NULL);
    if (startup->engine)
        engine_close(startup->engine);
}

bool gpu_startup_is_too_late(const GpuStartup *startup) {
    return !startup->demanded && queue_is_nearly_done(startup->queue) &&
           startup->forecast.file_ms <= startup->forecast.first_ms;
}

// Workers that converted meanwhile would slow the start by about as much as they gained, and sometimes by
// more.
Engine *gpu_startup_engine(GpuStartup *startup) {
    const Queue *queue = startup->queue;
    while (startup->wanted && !startup->engine) {
        open_engine_if_started(startup);
        if (gpu_startup_is_too_late(startup) || queue->clock->now_ms() > startup->patience_ends_ms)
            break;
        queue_pause(queue);
    }
    return startup->wanted ? startup->engine : NULL;
}
