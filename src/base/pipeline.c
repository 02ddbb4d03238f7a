#include "base/pipeline.h"

#include "base/shared.h"
#include "base/threads.h"
#include "base/timings.h"

#include <sched.h>
#include <stdatomic.h>

// An in-order phase is usually the bottleneck, and it stands idle for as long as its next runner takes to
// wake. So the worker that is next in line stays awake for about the length of a phase.
static const double STAY_AWAKE_MS = 2;

typedef struct {
    const Phase *phases;
    size_t phase_count;
    void *context;
    atomic_size_t next_item;
    atomic_size_t end; // items from here on are abandoned: the first that failed, or the count
    atomic_size_t turn[PIPELINE_MAX_PHASES];
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Error *error;
} Pipeline;

// Sleeps until at most `ahead` items have yet to pass the phase before this one.
static void sleep_until_near(Pipeline *pipeline, size_t phase, size_t item, size_t ahead) {
    pthread_mutex_lock(&pipeline->lock);
    while (pipeline->turn[phase] + ahead < item && item < pipeline->end)
        pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    pthread_mutex_unlock(&pipeline->lock);
}

static void await_turn(Pipeline *pipeline, size_t phase, size_t item) {
    if (pipeline->turn[phase] == item)
        return;
    sleep_until_near(pipeline, phase, item, 1);
    double deadline = now_ms() + STAY_AWAKE_MS;
    while (pipeline->turn[phase] != item && item < pipeline->end) {
        if (now_ms() < deadline)
            sched_yield();
        else
            sleep_until_near(pipeline, phase, item, 0);
    }
}

static void pass_turn(Pipeline *pipeline, size_t phase) {
    pthread_mutex_lock(&pipeline->lock);
    pipeline->turn[phase]++;
    pthread_mutex_unlock(&pipeline->lock);
    pthread_cond_broadcast(&pipeline->changed);
}

static void abandon_from(Pipeline *pipeline, size_t item, const Error *error) {
    pthread_mutex_lock(&pipeline->lock);
    if (item < pipeline->end) {
        pipeline->end = item;
        *pipeline->error = *error;
    }
    pthread_mutex_unlock(&pipeline->lock);
    pthread_cond_broadcast(&pipeline->changed);
}

static void carry(Pipeline *pipeline, int worker, size_t item) {
    for (size_t k = 0; k < pipeline->phase_count; k++) {
        const Phase *phase = &pipeline->phases[k];
        if (phase->in_order)
            await_turn(pipeline, k, item);
        if (item >= pipeline->end)
            return;
        Error error;
        if (!phase->run(pipeline->context, worker, item, &error)) {
            abandon_from(pipeline, item, &error);
            return;
        }
        if (phase->in_order)
            pass_turn(pipeline, k);
    }
}

static void run_worker(void *context, int worker) {
    Pipeline *pipeline = context;
    for (size_t item; (item = pipeline->next_item++) < pipeline->end;)
        carry(pipeline, worker, item);
}

bool pipeline_run(const Phase *phases, size_t phase_count, void *context, size_t items, int workers,
                  Error *error) {
    Pipeline pipeline = {.phases = phases,
                         .phase_count = phase_count,
                         .context = context,
                         .end = items,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER,
                         .error = error};
    threads_run((int)MIN((size_t)workers, items), run_worker, &pipeline);
    pthread_cond_destroy(&pipeline.changed);
    pthread_mutex_destroy(&pipeline.lock);
    return pipeline.end == items;
}
