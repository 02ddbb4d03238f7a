// Carries bytes between files and device memory through a small ring of pinned buffers, since pinning is
// slow. Each lane (a thread) has two, and fills or empties one while the other is on the bus.
#pragma once

#include "gpu/check.h"
#include "gpu/engine.h"

typedef struct {
    uint8_t *bytes;
    cudaEvent_t crossed; // its last copy
} Boat;

typedef struct {
    Boat boats[2];
    int next;
} FerryLane;

// All zeros is closed.
typedef struct {
    uint8_t *pinned;
    FerryLane *lanes;
    int lane_count;
    cudaStream_t up, down; // these carry only copies, so that none is ever queued behind a kernel
} Ferry;

// Close it whatever the result.
bool ferry_open(Ferry *ferry, int lanes, Error *error);
void ferry_close(Ferry *ferry);

// After a failure of CUDA these fill `error`. After one of the callback they leave it as the callback did.

// Queues `size` bytes on the `up` stream, padded with zeros to whole words.
bool ferry_upload(Ferry *ferry, int lane, uint8_t *device, size_t size, Transfer read, void *context,
                  Error *error);
bool ferry_download(Ferry *ferry, int lane, const uint8_t *device, size_t size, Transfer write, void *context,
                    Error *error);
