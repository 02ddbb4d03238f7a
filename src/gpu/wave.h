// A group of files that go through the resident kernels together, in one block of device memory and on a
// stream of their own. The engine's lock guards all of it.
#pragma once

#include "gpu/png_layout.h"
#include "gpu/state.h"

enum { MAX_WAVE_FILES = 128 };

typedef enum {
    WAVE_FREE,
    WAVE_FILLING,
    WAVE_SEALED, // full, and waiting for its last uploads
    WAVE_RUNNING,
    WAVE_FINISHED, // its files are being collected
} WaveState;

// The part that the GPU reads and writes in host memory.
typedef struct {
    PngFile files[MAX_WAVE_FILES];
    uint32_t output_bytes[MAX_WAVE_FILES];
} WaveManifest;

// All zeros is closed.
typedef struct {
    WaveState state;
    int size_class;
    DeviceBuffer memory; // a copy of the manifest's files, then each file's buffers
    size_t used;
    uint32_t file_count, strip_count;
    uint32_t uploading, collected, released;
    WaveManifest *manifest; // pinned; the engine owns it
    void *tickets[MAX_WAVE_FILES];
    const uint8_t *palettes[MAX_WAVE_FILES];
    cudaStream_t stream;
    cudaEvent_t uploaded;
} Wave;

// Empties the wave, and gives it at least `file_bytes` for files.
bool wave_begin(Wave *wave, size_t file_bytes, Error *error);
void wave_close(Wave *wave);

size_t wave_room(const Wave *wave);

// Returns the file's number in the wave.
uint32_t wave_add(Wave *wave, const PngRequest *request, void *ticket);

// Queues all stages to follow what is queued on `uploads` now.
bool wave_launch(Wave *wave, cudaStream_t uploads, Error *error);
bool wave_poll(const Wave *wave, bool *finished, Error *error);
