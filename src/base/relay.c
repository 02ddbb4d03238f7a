#include "base/relay.h"

#include "base/shared.h"
#include "base/threads.h"
#include "base/timings.h"

#include <sched.h>
#include <stdatomic.h>

// An in-order step is usually the bottleneck, and it stands idle for as long as its next runner takes to
// wake. So the lane that is next in line stays awake for about the length of a step.
static const double STAY_AWAKE_MS = 2;

typedef struct {
    const RelayStep *steps;
    size_t step_count;
    void *context;
    atomic_size_t next_item;
    atomic_size_t end; // items from here on are abandoned: the first that failed, or the count
    atomic_size_t turn[RELAY_MAX_STEPS];
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Error *error;
} Relay;

// Sleeps until at most `ahead` items have yet to pass the step before this one.
static void sleep_until_near(Relay *relay, size_t step, size_t item, size_t ahead) {
    pthread_mutex_lock(&relay->lock);
    while (relay->turn[step] + ahead < item && item < relay->end)
        pthread_cond_wait(&relay->changed, &relay->lock);
    pthread_mutex_unlock(&relay->lock);
}

static void await_turn(Relay *relay, size_t step, size_t item) {
    if (relay->turn[step] == item)
        return;
    sleep_until_near(relay, step, item, 1);
    double deadline = now_ms() + STAY_AWAKE_MS;
    while (relay->turn[step] != item && item < relay->end) {
        if (now_ms() < deadline)
            sched_yield();
        else
            sleep_until_near(relay, step, item, 0);
    }
}

static void pass_turn(Relay *relay, size_t step) {
    pthread_mutex_lock(&relay->lock);
    relay->turn[step]++;
    pthread_mutex_unlock(&relay->lock);
    pthread_cond_broadcast(&relay->changed);
}

static void abandon_from(Relay *relay, size_t item, const Error *error) {
    pthread_mutex_lock(&relay->lock);
    if (item < relay->end) {
        relay->end = item;
        *relay->error = *error;
    }
    pthread_mutex_unlock(&relay->lock);
    pthread_cond_broadcast(&relay->changed);
}

static void carry(Relay *relay, int lane, size_t item) {
    for (size_t k = 0; k < relay->step_count; k++) {
        const RelayStep *step = &relay->steps[k];
        if (step->in_order)
            await_turn(relay, k, item);
        if (item >= relay->end)
            return;
        Error error;
        if (!step->run(relay->context, lane, item, &error)) {
            abandon_from(relay, item, &error);
            return;
        }
        if (step->in_order)
            pass_turn(relay, k);
    }
}

static void run_lane(void *context, int lane) {
    Relay *relay = context;
    for (size_t item; (item = relay->next_item++) < relay->end;)
        carry(relay, lane, item);
}

bool relay_run(const RelayStep *steps, size_t step_count, void *context, size_t items, int lanes,
               Error *error) {
    Relay relay = {.steps = steps,
                   .step_count = step_count,
                   .context = context,
                   .end = items,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER,
                   .error = error};
    threads_run((int)MIN((size_t)lanes, items), run_lane, &relay);
    pthread_cond_destroy(&relay.changed);
    pthread_mutex_destroy(&relay.lock);
    return relay.end == items;
}
