#include "gpu/ferry.h"

#include <stdlib.h>

enum { BOAT_BYTES = 1 << 20 };

bool ferry_open(Ferry *ferry, int lanes, Error *error) {
    void *pinned;
    if (!(ferry->lanes = calloc((size_t)lanes, sizeof *ferry->lanes)))
        return FAIL_MEMORY(error);
    ferry->lane_count = lanes;
    if (!CUDA_OK(cudaMallocHost(&pinned, (size_t)lanes * 2 * BOAT_BYTES), error))
        return false;
    ferry->pinned = pinned;
    for (size_t k = 0; k < 2 * (size_t)lanes; k++) {
        Boat *boat = &ferry->lanes[k / 2].boats[k % 2];
        boat->bytes = ferry->pinned + k * BOAT_BYTES;
        if (!CUDA_OK(cudaEventCreateWithFlags(&boat->crossed, cudaEventDisableTiming), error))
            return false;
    }
    return CUDA_OK(cudaStreamCreateWithFlags(&ferry->up, cudaStreamNonBlocking), error) &&
           CUDA_OK(cudaStreamCreateWithFlags(&ferry->down, cudaStreamNonBlocking), error);
}

void ferry_close(Ferry *ferry) {
    for (int k = 0; k < 2 * ferry->lane_count; k++)
        if (ferry->lanes[k / 2].boats[k % 2].crossed)
            cuda_release(cudaEventDestroy(ferry->lanes[k / 2].boats[k % 2].crossed));
    if (ferry->up)
        cuda_release(cudaStreamDestroy(ferry->up));
    if (ferry->down)
        cuda_release(cudaStreamDestroy(ferry->down));
    if (ferry->pinned)
        cuda_release(cudaFreeHost(ferry->pinned));
    free(ferry->lanes);
}

// The boat that has been at rest the longer, once its last copy is over.
static bool take_boat(FerryLane *lane, Boat **boat, Error *error) {
    *boat = &lane->boats[lane->next];
    lane->next ^= 1;
    return CUDA_OK(cudaEventSynchronize((*boat)->crossed), error);
}

bool ferry_upload(Ferry *ferry, int lane, uint8_t *device, size_t size, Transfer read, void *context,
                  Error *error) {
    for (size_t at = 0; at < size; at += BOAT_BYTES) {
        size_t count = MIN(size - at, BOAT_BYTES), padded = round_up(count, sizeof(uint32_t));
        Boat *boat;
        if (!take_boat(&ferry->lanes[lane], &boat, error) || !read(context, boat->bytes, count))
            return false;
        memset(boat->bytes + count, 0, padded - count);
        if (!CUDA_OK(cudaMemcpyAsync(device + at, boat->bytes, padded, cudaMemcpyHostToDevice, ferry->up),
                     error) ||
            !CUDA_OK(cudaEventRecord(boat->crossed, ferry->up), error))
            return false;
    }
    return true;
}

static bool send_for(Ferry *ferry, int lane, const uint8_t *device, size_t left, Boat **boat, Error *error) {
    return take_boat(&ferry->lanes[lane], boat, error) &&
           CUDA_OK(cudaMemcpyAsync((*boat)->bytes, device, MIN(left, BOAT_BYTES), cudaMemcpyDeviceToHost,
                                   ferry->down),
                   error) &&
           CUDA_OK(cudaEventRecord((*boat)->crossed, ferry->down), error);
}

bool ferry_download(Ferry *ferry, int lane, const uint8_t *device, size_t size, Transfer write, void *context,
                    Error *error) {
    Boat *coming;
    if (!send_for(ferry, lane, device, size, &coming, error))
        return false;
    for (size_t at = 0; at < size; at += BOAT_BYTES) {
        Boat *boat = coming;
        size_t next = at + BOAT_BYTES;
        if ((next < size && !send_for(ferry, lane, device + next, size - next, &coming, error)) ||
            !CUDA_OK(cudaEventSynchronize(boat->crossed), error) ||
            !write(context, boat->bytes, MIN(size - at, BOAT_BYTES)))
            return false;
    }
    return true;
}
