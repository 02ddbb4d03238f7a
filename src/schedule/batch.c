#include "schedule/batch.h"

#include "base/cpu.h"
#include "base/threads.h"

// For pictures that must be held whole. Streaming conversions take a few megabytes each, and do not count.
static const size_t MAX_BUDGET_BYTES = (size_t)2 << 30;

static void run_worker(void *context, int worker) {
    GpuShare *share = context;
    for (;;) {
        // Finished files come first: they hold the device memory that new ones need.
        if (gpu_share_deliver_one(share, worker))
            continue;
        Job *job;
        Engine *engine = share->engine;
        Draw draw = queue_take(share->queue, engine, &job);
        if (draw == DRAW_END)
            break;
        // The stream may be waiting for a file whose wave waits for more files.
        if (draw == DRAW_LATER && engine)
            engine_flush(engine);
        if (job && !gpu_share_feed(share, worker, job))
            queue_run_on_host(share->queue, job);
    }
    gpu_share_deliver_all(share, worker);
}

bool batch_run(const Batch *batch, BatchSummary *summary, Error *error) {
    *summary = (BatchSummary){0};
    if (batch->count == 0 && !batch->stream)
        return true;
    // A stream's jobs hold their bytes while they wait for the rest of the budget, so theirs is set apart.
    size_t memory = MIN(cpu_usable_memory() / 4, MAX_BUDGET_BYTES),
           for_stream = batch->stream ? memory / 2 : 0;
    Queue queue = {.batch = batch,
                   .workers = batch->stream ? batch->threads : (int)MIN((size_t)batch->threads, batch->count),
                   .budget = budget_of(memory - for_stream),
                   .stream_bytes = for_stream};
    GpuShare share;
    bool began = gpu_share_begin(&share, &queue, error);
    if (began)
        threads_run(queue.workers, run_worker, &share);
    *summary = gpu_share_end(&share);
    return began;
}
