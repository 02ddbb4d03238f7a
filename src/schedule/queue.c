#include "schedule/queue.h"

#include "convert/compare.h"
#include "convert/convert.h"

// On the CPU, jobs finish nearly in order, and little need wait for a slow one. The GPU hands back thousands
// in any order, and wakes nobody when it has some.
static Room room_for_stream(const Queue *queue, bool has_gpu) {
    enum { READY_BYTES_EACH = 8 << 20 };
    size_t all = queue->stream_bytes, few = MIN((size_t)queue->workers * READY_BYTES_EACH, all);
    return has_gpu ? (Room){all, all, .patience_ms = 0.5} : (Room){all, few, .patience_ms = 20};
}

Draw queue_take(Queue *queue, bool has_gpu, Job **job) {
    const Batch *batch = queue->batch;
    const Stream *stream = batch->stream;
    size_t item = queue->next_item++, at_once = (size_t)queue->workers;
    Draw draw = DRAW_MADE;
    *job = NULL;
    if (item < batch->count) {
        *job = batch->open(batch->context, item);
    } else if (stream) {
        Room room = room_for_stream(queue, has_gpu);
        draw = stream->draw(stream->context, &room, job);
    } else {
        draw = DRAW_END;
    }
    if (!*job)
        return draw;
    if (((*job)->is_drawn = item >= batch->count))
        at_once = MIN(at_once, queue->stream_bytes / (2 * source_known_size((*job)->source) + 1) + 1);
    // Each worker has a file of its own. Cores that are left over, or soon will be, help within the files.
    (*job)->threads = (int)divide_up((size_t)batch->threads, MIN(queue_items_left(queue) + 1, at_once));
    (*job)->gpu = batch->options->backend == BACKEND_CUDA ? batch->gpu : NULL;
    (*job)->budget = &queue->budget;
    return draw;
}

void queue_finish(Queue *queue, Job *job, const Report *report) {
    const Batch *batch = queue->batch;
    if (job->is_drawn)
        batch->stream->close(batch->stream->context, job, report);
    else
        batch->close(batch->context, job, report);
}

void queue_run_on_host(Queue *queue, Job *job) {
    Report report;
    (job->expected ? compare : convert)(job, &report);
    queue_finish(queue, job, &report);
}

void report_passing_over(Report *report, const Options *options, const char *input) {
    Error cause = report->error;
    if (cause.path && input && strcmp(cause.path, input) == 0)
        cause.path = NULL;
    *report = (Report){.warnings.strict = options->strict};
    report->skipped =
        warn_or_fail(&report->warnings, WARNING_PASSED_OVER, &report->error, "passed over: %s%s%s",
                     cause.path ? cause.path : "", cause.path ? ": " : "", cause.message);
    report->warnings.of[WARNING_PASSED_OVER].advice = cause.advice;
}
