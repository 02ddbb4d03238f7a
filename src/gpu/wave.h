// A group of files that go through the device codecs together, in one block of device memory and on one
// stream. The engine's lock guards all of it, and the thread's current device must be the engine's.
#pragma once

#include "gpu/device.h"
#include "gpu/device_codec.h"

enum { MAX_WAVE_FILES = 256 };

// Device memory that a codec may use for some of its launches. Those keep the whole device busy, so the waves
// lose little by taking turns in one block, and a GPU with little memory holds several times the files.
// All zeros but `limit` is closed.
typedef struct {
    size_t limit;
    DeviceBuffer memory;
    cudaEvent_t turn_ended; // the latest turn that has been queued
} Spare;

// It grows as far towards a wish as its limit allows, after waiting for the turns that are queued.
bool spare_should_grow(const Spare *spare, size_t wish);
bool spare_grow(Spare *spare, size_t wish, Error *error);
// Every turn must have ended.
void spare_close(Spare *spare);

// A wave goes round these in order. Only the engine changes the state.
typedef enum {
    WAVE_FREE,
    WAVE_FILLING,
    WAVE_SEALED, // it takes no more files, and waits for its last uploads
    WAVE_RUNNING,
    WAVE_FINISHED, // its files are being collected; it is free when all have been released
} WaveState;

typedef struct {
    DeviceFile placed;
    void *ticket;
    bool is_whole;     // its upload succeeded
    uint8_t *in_inbox; // where the host puts its upload, or NULL if that is staged
} WaveFile;

// Staging a file takes four calls of CUDA, and all threads' calls wait for one lock. So small files share two
// pieces of pinned memory: the inbox goes up in one copy, and a kernel fills the outbox. Files that find no
// room there are staged. All zeros is no tray.
typedef struct {
    uint8_t *inbox, *outbox;
    DeviceBuffer inbox_copy;
} Tray;

// All zeros but `pinned` is closed.
typedef struct {
    WaveState state;
    int pace;               // files that take about equally long have the same
    size_t serial_bytes;    // the most of any of its files
    size_t admitted_before; // files that the engine had taken when it began
    DeviceBuffer memory;    // the codecs' records, then the files
    size_t used, inbox_used;
    uint32_t file_count, small_files, uploading, collected, released;
    WaveFile files[MAX_WAVE_FILES];
    uint8_t
        *pinned; // wave_pinned_bytes that the engine owns: the records to upload, then what kernels report
    Tray tray;
    cudaStream_t stream; // the engine's, lent for a launch
    cudaEvent_t uploaded, finished;
} Wave;

size_t wave_record_bytes(void);
size_t wave_pinned_bytes(void);

// The memory that it has for files, used or not.
size_t wave_capacity(const Wave *wave);

// Empties the wave, and gives it at least this capacity.
bool wave_begin(Wave *wave, size_t capacity, Error *error);
// Its stream must have run dry.
void wave_close(Wave *wave);

// Pinning takes milliseconds, so a wave gets a tray only once it has been full of small files. It needs no
// lock, as long as the wave has no files and is not free.
bool wave_wants_tray(const Wave *wave);
bool wave_add_tray(Wave *wave, Error *error);

bool wave_has_room(const Wave *wave, const DeviceRequest *request, const FileLayout *layout);

// Returns the file's number in the wave.
uint32_t wave_add(Wave *wave, const DeviceRequest *request, const FileLayout *layout, void *ticket);

// Has the codecs complete `plan`, in which the engine has described the device. Then queues their launches on
// the wave's stream, to follow what is queued on `uploads` now.
bool wave_launch(Wave *wave, WavePlan *plan, const Spare *spare, cudaStream_t uploads, Error *error);
bool wave_poll(const Wave *wave, bool *finished, Error *error);

// Sleeps until a launched wave has run. It needs no lock, as long as the caller has a file in the wave.
bool wave_wait(const Wave *wave, Error *error);

// Of a wave that has run; 0 if the file was rejected.
uint32_t wave_result_bytes(const Wave *wave, uint32_t file);
// NULL unless the result lies in the outbox.
uint8_t *wave_result_in_outbox(const Wave *wave, uint32_t file);
