// Carries bytes between files and device memory through a small ring of pinned buffers, since pinning is
// slow. Each worker (a thread) has two, and fills or empties one while the other is on the bus.
#pragma once

#include "gpu/device.h"
#include "gpu/request.h"

typedef struct {
    uint8_t *bytes;
    cudaEvent_t copied; // its last copy
} PinnedBuffer;

typedef struct {
    PinnedBuffer buffers[2];
    int next;
} WorkerBuffers;

// All zeros is closed.
typedef struct {
    uint8_t *pinned;
    WorkerBuffers *workers;
    int worker_count;
    cudaStream_t up, down; // these carry only copies, so that none is ever queued behind a kernel
} Staging;

// Close it whatever the result.
bool staging_open(Staging *staging, int workers, Error *error);
void staging_close(Staging *staging);

// After a failure of CUDA these fill `error`. After one of the callback they leave it as the callback did.

// Queues `size` bytes on the `up` stream, padded with zeros to whole words.
bool staging_upload(Staging *staging, int worker, uint8_t *device, size_t size, Transfer read, void *context,
                    Error *error);
bool staging_download(Staging *staging, int worker, const uint8_t *device, size_t size, Transfer write,
                      void *context, Error *error);
