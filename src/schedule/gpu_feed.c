#include "schedule/gpu_feed.h"

#include "convert/convert.h"
#include "convert/resident.h"

// A busy GPU takes the last few files in its stride, and needs the workers for what it has in flight.
static bool is_too_late(const GpuStartup *startup) {
    return gpu_startup_is_too_late(startup) && engine_status(startup->engine).uncollected == 0;
}

// Half of the workers stay at hand, since one that is deep in a large file can neither fill a wave nor empty
// one. Fewer do if the GPU has room for fewer files than that. None takes a file that the batch would then
// have to wait for, going by how fast the GPU has been.
static bool helps_while_full(const GpuDelivery *delivery, int worker, const ResidentFile *file) {
    const GpuStartup *startup = delivery->startup;
    if (startup->demanded || (worker % 2 == 0 && (size_t)worker / 2 < engine_status(startup->engine).held))
        return false;
    double spent_ms = startup->queue->clock->now_ms() - startup->opened_ms;
    return spent_ms * (double)queue_items_left(startup->queue) >=
           resident_typical_ms(file) * (double)delivery->delivered;
}

static Admission await_admission(GpuDelivery *delivery, int worker, ResidentFile *file, EngineSlot *slot) {
    const GpuStartup *startup = delivery->startup;
    Admission admission;
    while ((admission = engine_admit(startup->engine, &file->request, file, slot)) == ADMISSION_LATER &&
           !helps_while_full(delivery, worker, file))
        if (!gpu_deliver_one(delivery, worker))
            queue_pause(startup->queue);
    return admission;
}

// Busy workers slow CUDA's start, and a large file would outlast it. So one that is begun before the decision
// is dropped if that goes to the GPU. False then, with nothing written.
static bool convert_on_trial(GpuStartup *startup, Job *job) {
    Report report;
    job->called_off = &startup->calls_off;
    convert(job, &report);
    job->called_off = NULL;
    if (report.error.called_off) {
        sink_close(job->sink);
        return false;
    }
    queue_finish(startup->queue, job, &report);
    return true;
}

bool gpu_feed(GpuDelivery *delivery, int worker, Job *job) {
    GpuStartup *startup = delivery->startup;
    if (startup->undecided && convert_on_trial(startup, job))
        return true;
    Engine *engine = gpu_startup_engine(startup);
    if (!engine || is_too_late(startup) || resident_held_bytes(job) > queue_unclaimed_bytes(startup->queue))
        return false;
    ResidentFile *file = resident_open(job);
    if (!file)
        return false;
    EngineSlot slot;
    if (await_admission(delivery, worker, file, &slot) == ADMISSION_GRANTED) {
        engine_upload(engine, worker, slot, resident_read, file);
        return true;
    }
    resident_close(file);
    gpu_startup_notice_failure(startup);
    return false;
}
