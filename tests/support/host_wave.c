#include "support/host_wave.h"

#include "host_stages.h"
#include "pixel/gray.h"
#include "support/image.h"

#include <malloc.h>
#include <stdlib.h>

// aligned_alloc would want the size rounded up.
static uint8_t *poisoned(size_t size) {
    uint8_t *memory = memalign(DEVICE_ALIGNMENT, MAX(size, 1));
    if (!memory)
        abort();
    return memset(memory, 0xA5, size);
}

bool host_wave_add(HostWave *wave, const DeviceRequest *request, Span upload) {
    FileLayout layout;
    if (wave->count == MAX_HOST_FILES || upload.size != request->upload_bytes)
        abort();
    if (!device_file_measure(request, &layout))
        return false;
    uint8_t *memory = memset(poisoned(layout.bytes), 0, round_up(upload.size, 4));
    if (upload.size > 0)
        memcpy(memory, upload.data, upload.size);
    wave->files[wave->count] = device_file_place(request, &layout, memory, &wave->result_bytes[wave->count]);
    uint32_t sample_bytes = layout.decoded.format.sample_bytes;
    if (request->method == METHOD_LINEAR)
        wave->plan.linear[sample_bytes - 1] = linear_tables(sample_bytes);
    wave->count++;
    wave->plan.spare_bytes = MAX(wave->plan.spare_bytes, layout.spare_bytes);
    return true;
}

void host_wave_run(HostWave *wave, const StageLaunch *stop_at) {
    WavePlan *plan = &wave->plan;
    plan->spare = poisoned(plan->spare_bytes);
    plan->files_in_flight = MAX(plan->files_in_flight, wave->count);
    plan->multiprocessors = MAX(plan->multiprocessors, 1);
    plan->record_capacity = wave_plan_record_capacity(wave->count);
    plan->records = plan->device_records = poisoned(plan->record_capacity);
    DeviceFile *files[MAX_HOST_FILES];
    for (uint32_t k = 0; k < wave->count; k++)
        files[k] = &wave->files[k];
    if (!wave_plan_make(plan, files, wave->count, &(Error){0}))
        abort();
    for (size_t k = 0; k < wave_plan_size(plan); k++) {
        const StageLaunch *launch = &wave_plan_launches(plan)[k];
        if (stop_at && launch->set == stop_at->set && launch->stage == stop_at->stage)
            break;
        run_stage_on_host(launch);
    }
}

Span host_wave_result(const HostWave *wave, uint32_t file) {
    return wave->result_bytes[file] > 0 ? (Span){wave->files[file].result, wave->result_bytes[file]}
                                        : (Span){0};
}

void host_wave_free(HostWave *wave) {
    for (uint32_t k = 0; k < wave->count; k++)
        free(wave->files[k].upload);
    free(wave->plan.spare);
    free(wave->plan.records);
    buffer_free(&wave->plan.launches);
}

Span route_on_host(const DeviceRequest *request, Span upload) {
    HostWave wave = {0};
    if (!host_wave_add(&wave, request, upload))
        return (Span){0};
    host_wave_run(&wave, NULL);
    Span result = host_wave_result(&wave, 0);
    if (result.data)
        result = span_join(result, (Span){0});
    host_wave_free(&wave);
    return result;
}
