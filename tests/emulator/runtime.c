#include "emulator.h"
#include "gpu/driver.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ALIGNMENT = 256, POISON = 0xA5 };

static atomic_long calls, failing_call = -1, resources, memory_in_use;
static atomic_bool is_held;

long emulator_setting(const char *name, long fallback) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

void emulator_fail_at(long call) {
    calls = 0;
    failing_call = call;
}

long emulator_calls(void) {
    return calls;
}

void emulator_hold(bool held) {
    is_held = held;
}

long emulator_resources(void) {
    return resources;
}

cudaError_t emulator_call(void) {
    long failing = failing_call >= 0 ? failing_call : emulator_setting("EMULATED_GPU_FAIL_AT", 0),
         call = ++calls;
    bool fails =
        failing > 0 && (call == failing || (call > failing && emulator_setting("EMULATED_GPU_STICKY", 0)));
    return fails ? (cudaError_t)emulator_setting("EMULATED_GPU_ERROR", cudaErrorLaunchFailure) : cudaSuccess;
}

static long total_memory(void) {
    return emulator_setting("EMULATED_GPU_MEMORY", 2L << 30);
}

// A block starts with the device memory that it counts for. It is poisoned, as nothing may rely on its
// contents.
static cudaError_t acquire(void **handle, size_t size, long device_bytes) {
    cudaError_t result = emulator_call();
    if (result != cudaSuccess)
        return result;
    void *block;
    if (memory_in_use + device_bytes > total_memory() ||
        posix_memalign(&block, ALIGNMENT, ALIGNMENT + size) != 0)
        return cudaErrorMemoryAllocation;
    *(long *)block = device_bytes;
    *handle = memset((char *)block + ALIGNMENT, POISON, size);
    memory_in_use += device_bytes;
    resources++;
    return cudaSuccess;
}

static cudaError_t give_back(void *handle) {
    long *block = (long *)(void *)((char *)handle - ALIGNMENT);
    memory_in_use -= *block;
    resources--;
    free(block);
    return cudaSuccess;
}

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name): CUDA's signatures
#pragma GCC diagnostic ignored "-Wunused-parameter"

bool gpu_driver_is_installed(void) {
    return true;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = (int)emulator_setting("EMULATED_GPU_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    while (emulator_setting("EMULATED_GPU_NEVER_STARTS", 0))
        pause();
    *count = 1;
    bool too_old = emulator_setting("EMULATED_GPU_DRIVER", CUDART_VERSION) < CUDART_VERSION;
    return too_old ? cudaErrorInsufficientDriver : emulator_call();
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    *properties = (struct cudaDeviceProp){.name = "Emulated GPU",
                                          .major = 9,
                                          .multiProcessorCount = 1,
                                          .totalGlobalMem = (size_t)total_memory()};
    return emulator_call();
}

const char *cudaGetErrorString(cudaError_t result) {
    return result == cudaErrorMemoryAllocation ? "emulated lack of memory" : "emulated failure";
}

cudaError_t cudaGetLastError(void) {
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return emulator_call();
}

cudaError_t cudaDeviceSynchronize(void) {
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    *total_bytes = (size_t)total_memory();
    *free_bytes = (size_t)(total_memory() - memory_in_use);
    return emulator_call();
}

cudaError_t cudaMalloc(void **memory, size_t size) {
    return acquire(memory, size, (long)size);
}

cudaError_t cudaMallocHost(void **memory, size_t size) {
    return acquire(memory, size, 0);
}

cudaError_t cudaFree(void *memory) {
    return give_back(memory);
}

cudaError_t cudaFreeHost(void *memory) {
    return give_back(memory);
}

cudaError_t cudaMemset(void *memory, int value, size_t size) {
    cudaError_t result = emulator_call();
    if (result == cudaSuccess)
        memset(memory, value, size);
    return result;
}

cudaError_t cudaMemcpy2D(void *to, size_t to_stride, const void *from, size_t from_stride, size_t width,
                         size_t height, enum cudaMemcpyKind kind) {
    cudaError_t result = emulator_call();
    for (size_t y = 0; result == cudaSuccess && y < height; y++)
        memcpy((char *)to + y * to_stride, (const char *)from + y * from_stride, width);
    return result;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return cudaMemcpy2D(to, size, from, size, size, 1, kind);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return cudaMemcpy(to, from, size, kind);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return acquire((void **)stream, 1, 0);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return give_back(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return emulator_call();
}

// Every other query finds the work still running.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return !is_held && (*(char *)stream ^= 1) & 1 ? emulator_call() : cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return emulator_call();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return acquire((void **)event, 1, 0);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return give_back(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return emulator_call();
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return emulator_call();
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
