#include "gpu/wave.h"

#include "kernels.h"

#include <assert.h>

enum {
    INBOX_BYTES = 4 << 20,
    OUTBOX_BYTES = 8 << 20,
    // Beside the reading and writing of a larger file, CUDA's calls hardly count.
    SMALL_UPLOAD_BYTES = 256 << 10,
    SMALL_RESULT_BYTES = 512 << 10,
    // So many repay a tray, and keep the device busy enough that a full inbox may end the wave.
    MANY_FILES = 48,
};

bool spare_should_grow(const Spare *spare, size_t wish) {
    return MIN(wish, spare->limit) > spare->memory.capacity;
}

// Freeing waits for every kernel, so it at least doubles.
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
    size_t for_outbox = (MAX_WAVE_FILES + 2) * sizeof(OutboxFile);
    return round_up(wave_plan_record_capacity(MAX_WAVE_FILES) + for_outbox, DEVICE_ALIGNMENT);
}

// Kernels write these across the bus, which saves a copy and a wait for it.
typedef struct {
    uint32_t bytes, outbox_offset;
} ResultNote;

size_t wave_pinned_bytes(void) {
    return wave_record_bytes() + MAX_WAVE_FILES * sizeof(ResultNote);
}

static ResultNote *note_of(const Wave *wave, uint32_t file) {
    return (ResultNote *)(void *)(wave->pinned + wave_record_bytes()) + file;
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
    wave->serial_bytes = wave->inbox_used = 0;
    wave->file_count = wave->small_files = wave->uploading = wave->collected = wave->released = 0;
    return ensure_event(&wave->uploaded, 0, error) &&
           ensure_event(&wave->finished, cudaEventBlockingSync, error) &&
           device_reserve(&wave->memory, wave_record_bytes() + capacity, error);
}

void wave_close(Wave *wave) {
    device_free(&wave->memory);
    device_free(&wave->tray.inbox_copy);
    if (wave->tray.inbox)
        cuda_release(cudaFreeHost(wave->tray.inbox));
    if (wave->uploaded)
        cuda_release(cudaEventDestroy(wave->uploaded));
    if (wave->finished)
        cuda_release(cudaEventDestroy(wave->finished));
}

bool wave_wants_tray(const Wave *wave) {
    return !wave->tray.inbox && wave->small_files >= MANY_FILES;
}

bool wave_add_tray(Wave *wave, Error *error) {
    void *pinned;
    if (!device_reserve(&wave->tray.inbox_copy, INBOX_BYTES, error) ||
        !CUDA_OK(cudaMallocHost(&pinned, INBOX_BYTES + OUTBOX_BYTES), error))
        return false;
    wave->tray.inbox = pinned;
    wave->tray.outbox = wave->tray.inbox + INBOX_BYTES;
    return true;
}

static bool belongs_in_inbox(const Wave *wave, const DeviceRequest *request) {
    return wave->tray.inbox && request->upload_bytes <= SMALL_UPLOAD_BYTES;
}

static bool fits_in_inbox(const Wave *wave, const DeviceRequest *request) {
    return wave->inbox_used + request->upload_bytes <= INBOX_BYTES;
}

// A wave of serial work takes as long for few files as for many, so it goes on filling.
bool wave_has_room(const Wave *wave, const DeviceRequest *request, const FileLayout *layout) {
    if (belongs_in_inbox(wave, request) && !fits_in_inbox(wave, request) && wave->file_count >= MANY_FILES &&
        layout->serial_bytes == 0)
        return false;
    return wave->file_count < MAX_WAVE_FILES && wave->used + layout->bytes <= wave->memory.capacity;
}

uint32_t wave_add(Wave *wave, const DeviceRequest *request, const FileLayout *layout, void *ticket) {
    assert(wave->state == WAVE_FILLING && wave_has_room(wave, request, layout));
    uint32_t number = wave->file_count++;
    ResultNote *note = note_of(wave, number);
    *note = (ResultNote){0, NOT_IN_OUTBOX};
    WaveFile *file = &wave->files[number];
    *file =
        (WaveFile){.placed = device_file_place(request, layout, wave->memory.data + wave->used, &note->bytes),
                   .ticket = ticket};
    if (belongs_in_inbox(wave, request) && fits_in_inbox(wave, request)) {
        file->in_inbox = wave->tray.inbox + wave->inbox_used;
        file->placed.upload = wave->tray.inbox_copy.data + wave->inbox_used;
        wave->inbox_used += round_up(request->upload_bytes, DEVICE_ALIGNMENT);
    }
    wave->used += layout->bytes;
    wave->serial_bytes = MAX(wave->serial_bytes, layout->serial_bytes);
    wave->small_files += request->upload_bytes <= SMALL_UPLOAD_BYTES;
    wave->uploading++;
    return number;
}

static void plan_outbox(const Wave *wave, WavePlan *plan) {
    void *counter, *on_device;
    *(uint32_t *)wave_plan_records(plan, sizeof(uint32_t), &counter) = 0;
    OutboxFile *files = wave_plan_records(plan, wave->file_count * sizeof *files, &on_device);
    for (uint32_t k = 0; k < wave->file_count; k++)
        files[k] = (OutboxFile){wave->files[k].placed.result, &note_of(wave, k)->bytes,
                                &note_of(wave, k)->outbox_offset};
    OutboxGrid grid = {on_device,         wave->file_count, SMALL_RESULT_BYTES,
                       wave->tray.outbox, OUTBOX_BYTES,     counter};
    wave_plan_add(plan, STAGES_OUTBOX, 0, &grid, sizeof grid);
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
    if (!wave_plan_make(plan, files, count, error))
        return false;
    if (wave->tray.outbox)
        plan_outbox(wave, plan);
    return plan->out_of_memory ? FAIL_MEMORY(error) : true;
}

static bool queue_launches(const Wave *wave, const WavePlan *plan, size_t first, size_t end, Error *error) {
    for (size_t k = first; k < end; k++)
        if (!CUDA_OK(launch_stage(&wave_plan_launches(plan)[k], wave->stream), error))
            return false;
    return true;
}

static bool queue_plan(Wave *wave, const WavePlan *plan, const Spare *spare, cudaStream_t uploads,
                       Error *error) {
    if (wave->inbox_used > 0 && !CUDA_OK(cudaMemcpyAsync(wave->tray.inbox_copy.data, wave->tray.inbox,
                                                         wave->inbox_used, cudaMemcpyHostToDevice, uploads),
                                         error))
        return false;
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
    cudaError_t result = cudaEventQuery(wave->finished);
    *finished = result == cudaSuccess;
    return result == cudaErrorNotReady || cuda_succeeded(result, "cudaEventQuery", __FILE__, __LINE__, error);
}

bool wave_wait(const Wave *wave, Error *error) {
    return CUDA_OK(cudaEventSynchronize(wave->finished), error);
}

uint32_t wave_result_bytes(const Wave *wave, uint32_t file) {
    assert(wave->state == WAVE_FINISHED && file < wave->file_count);
    return note_of(wave, file)->bytes;
}

uint8_t *wave_result_in_outbox(const Wave *wave, uint32_t file) {
    uint32_t offset = note_of(wave, file)->outbox_offset;
    return offset == NOT_IN_OUTBOX ? NULL : wave->tray.outbox + offset;
}
