#include "gpu/wave.h"

#include "kernels.h"

#include <assert.h>

bool spare_should_grow(const Spare *spare, size_t wish) {
    return MIN(wish, spare->limit) > spare->memory.capacity;
}

// Freeing waits for every kernel, so it grows in few steps.
bool spare_grow(Spare *spare, size_t wish, Error *error) {
    bool is_idle = spare->turn_ended
                       ? CUDA_OK(cudaEventSynchronize(spare->turn_ended), error)
                       : CUDA_OK(cudaEventCreateWithFlags(&spare->turn_ended, cudaEventDisableTiming), error);
    return is_idle &&
           device_reserve(&spare->memory, MIN(MAX(wish, 2 * spare->memory.capacity), spare->limit), error);
}

void spare_close(Spare *spare) {
    device_free(&spare->memory);
    if (spare->turn_ended)
        cuda_release(cudaEventDestroy(spare->turn_ended));
}

size_t wave_record_bytes(void) {
    return round_up(wave_plan_record_capacity(MAX_WAVE_FILES), DEVICE_ALIGNMENT);
}

size_t wave_pinned_bytes(void) {
    return wave_record_bytes() + MAX_WAVE_FILES * sizeof(uint32_t);
}

// Kernels write these across the bus, which saves a copy and a wait for it.
static uint32_t *result_sizes(const Wave *wave) {
    return (uint32_t *)(void *)(wave->pinned + wave_record_bytes());
}

size_t wave_capacity(const Wave *wave) {
    return wave->memory.data ? wave->memory.capacity - wave_record_bytes() : 0;
}

static bool ensure_event(cudaEvent_t *event, unsigned flags, Error *error) {
    return *event || CUDA_OK(cudaEventCreateWithFlags(event, cudaEventDisableTiming | flags), error);
}

bool wave_begin(Wave *wave, size_t capacity, Error *error) {
    assert(wave->state == WAVE_FREE);
    wave->used = wave_record_bytes();
    wave->file_count = wave->uploading = wave->collected = wave->released = 0;
    return (wave->stream ||
            CUDA_OK(cudaStreamCreateWithFlags(&wave->stream, cudaStreamNonBlocking), error)) &&
           ensure_event(&wave->uploaded, 0, error) &&
           ensure_event(&wave->finished, cudaEventBlockingSync, error) &&
           device_reserve(&wave->memory, wave_record_bytes() + capacity, error);
}

void wave_close(Wave *wave) {
    stream_close(wave->stream);
    device_free(&wave->memory);
    if (wave->uploaded)
        cuda_release(cudaEventDestroy(wave->uploaded));
    if (wave->finished)
        cuda_release(cudaEventDestroy(wave->finished));
}

bool wave_has_room(const Wave *wave, const FileLayout *layout) {
    return wave->file_count < MAX_WAVE_FILES && wave->used + layout->bytes <= wave->memory.capacity;
}

uint32_t wave_add(Wave *wave, const DeviceRequest *request, const FileLayout *layout, void *ticket) {
    assert(wave->state == WAVE_FILLING && wave_has_room(wave, layout));
    uint32_t number = wave->file_count++;
    result_sizes(wave)[number] = 0;
    wave->files[number] =
        (WaveFile){.placed = device_file_place(request, layout, wave->memory.data + wave->used,
                                               &result_sizes(wave)[number]),
                   .ticket = ticket};
    wave->used += layout->bytes;
    wave->uploading++;
    return number;
}

// A file that did not arrive whole is left out, and so keeps a result of no bytes.
static bool make_plan(Wave *wave, WavePlan *plan, Error *error) {
    DeviceFile *files[MAX_WAVE_FILES];
    uint32_t count = 0;
    for (uint32_t k = 0; k < wave->file_count; k++)
        if (wave->files[k].is_whole)
            files[count++] = &wave->files[k].placed;
    plan->records = wave->pinned;
    plan->device_records = wave->memory.data;
    plan->record_capacity = wave_record_bytes();
    return wave_plan_make(plan, files, count, error);
}

static bool queue_launches(const Wave *wave, const WavePlan *plan, size_t first, size_t end, Error *error) {
    for (size_t k = first; k < end; k++)
        if (!CUDA_OK(launch_stage(&wave_plan_launches(plan)[k], wave->stream), error))
            return false;
    return true;
}

static bool queue_plan(Wave *wave, const WavePlan *plan, const Spare *spare, cudaStream_t uploads,
                       Error *error) {
    if (!CUDA_OK(cudaMemcpyAsync(plan->device_records, plan->records, plan->record_bytes,
                                 cudaMemcpyHostToDevice, uploads),
                 error) ||
        !CUDA_OK(cudaEventRecord(wave->uploaded, uploads), error) ||
        !CUDA_OK(cudaStreamWaitEvent(wave->stream, wave->uploaded, 0), error))
        return false;
    if (plan->spare_launches > 0 &&
        !(CUDA_OK(cudaStreamWaitEvent(wave->stream, spare->turn_ended, 0), error) &&
          queue_launches(wave, plan, 0, plan->spare_launches, error) &&
          CUDA_OK(cudaEventRecord(spare->turn_ended, wave->stream), error)))
        return false;
    return queue_launches(wave, plan, plan->spare_launches, wave_plan_size(plan), error) &&
           CUDA_OK(cudaEventRecord(wave->finished, wave->stream), error);
}

bool wave_launch(Wave *wave, WavePlan *plan, const Spare *spare, cudaStream_t uploads, Error *error) {
    assert(wave->state == WAVE_SEALED && wave->uploading == 0);
    plan->spare = spare->memory.data;
    plan->spare_bytes = spare->memory.capacity;
    bool queued = make_plan(wave, plan, error) && queue_plan(wave, plan, spare, uploads, error);
    buffer_free(&plan->launches);
    return queued;
}

bool wave_poll(const Wave *wave, bool *finished, Error *error) {
    cudaError_t result = cudaStreamQuery(wave->stream);
    *finished = result == cudaSuccess;
    return result == cudaErrorNotReady ||
           cuda_succeeded(result, "cudaStreamQuery", __FILE__, __LINE__, error);
}

bool wave_wait(const Wave *wave, Error *error) {
    return CUDA_OK(cudaEventSynchronize(wave->finished), error);
}

uint32_t wave_result_bytes(const Wave *wave, uint32_t file) {
    assert(wave->state == WAVE_FINISHED && file < wave->file_count);
    return result_sizes(wave)[file];
}
