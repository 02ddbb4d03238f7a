#include "schedule/queue.h"

#include "convert/compare.h"
#include "convert/convert.h"

bool queue_take(Queue *queue, Job **job) {
    const Batch *batch = queue->batch;
    size_t item = queue->next_item++;
    if (item >= batch->count)
        return false;
    // Each worker has a file of its own. Cores that are left over, or soon will be, help within the files.
    size_t sharers = MIN(queue_items_left(queue) + 1, (size_t)queue->workers);
    if ((*job = batch->open(batch->context, item))) {
        (*job)->gpu = batch->options->backend == BACKEND_CUDA ? batch->gpu : NULL;
        (*job)->threads = (int)divide_up((size_t)batch->threads, sharers);
        (*job)->budget = &queue->budget;
    }
    return true;
}

void queue_finish(Queue *queue, Job *job, const Report *report) {
    queue->batch->close(queue->batch->context, job, report);
}

void queue_run_on_host(Queue *queue, Job *job) {
    Report report;
    (job->expected ? compare : convert)(job, &report);
    queue_finish(queue, job, &report);
}
