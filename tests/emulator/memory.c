// Device memory, pinned memory, and copies. When a copy returns follows "API synchronization behavior" in the
// runtime's manual.
#include "state.h"

#include "base/buffer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, POISON = 0xA5 };

typedef enum { PAGEABLE, PINNED, REGISTERED, ON_DEVICE } Kind;

typedef struct Block {
    struct Block *next;
    Kind kind;
    int device;
    char *bytes;
    size_t size;
} Block;

static Block *blocks;
static atomic_long device_bytes, device_allocations;

long emulator_device_bytes(void) {
    return device_bytes;
}

long emulator_device_allocations(void) {
    return device_allocations;
}

static void add_block(Kind kind, void *bytes, size_t size) {
    Block *block = malloc(sizeof *block);
    if (!block)
        emulator_abort("the host is out of memory");
    emulator_lock();
    *block = (Block){blocks, kind, emulator_current_device(), bytes, size};
    blocks = block;
    emulator_unlock();
    emulator_count_resource(1);
}

// New memory is poisoned, as nothing may rely on its contents.
static cudaError_t allocate(Kind kind, void **memory, size_t size) {
    cudaError_t result = emulator_call();
    if (result != cudaSuccess)
        return result;
    long counted = kind == ON_DEVICE ? (long)size : 0;
    long in_use = atomic_fetch_add(&device_bytes, counted) + counted;
    if (in_use > emulator_total_memory() || posix_memalign(memory, ALIGNMENT, size) != 0) {
        device_bytes -= counted;
        return cudaErrorMemoryAllocation;
    }
    device_allocations += kind == ON_DEVICE;
    ask_for_huge_pages(*memory, size);
    add_block(kind, memset(*memory, POISON, size), size);
    return cudaSuccess;
}

// CUDA only says that freeing may wait for the device. Here it waits for the default stream alone.
static cudaError_t give_back(Kind kind, void *memory) {
    emulator_lock();
    Block **link = &blocks;
    while (*link && (*link)->bytes != memory)
        link = &(*link)->next;
    Block *block = *link;
    if (!block || block->kind != kind)
        emulator_abort("memory is given back that was not taken that way");
    queue_run_to(queue_end(DEFAULT_STREAM));
    if (queue_names(memory, block->size))
        emulator_abort("memory is given back while queued work uses it");
    *link = block->next;
    emulator_unlock();
    device_bytes -= kind == ON_DEVICE ? (long)block->size : 0;
    emulator_count_resource(-1);
    if (kind != REGISTERED)
        free(memory);
    free(block);
    return cudaSuccess;
}

static Kind kind_of(const void *memory, size_t size) {
    for (const Block *block = blocks; block; block = block->next) {
        size_t offset = (uintptr_t)memory - (uintptr_t)block->bytes;
        if (offset >= block->size)
            continue;
        if (size > block->size - offset)
            emulator_abort("a copy runs past the end of a block");
        if (block->kind == ON_DEVICE && block->device != emulator_current_device())
            emulator_abort("a copy uses another device's memory than the thread's current one's");
        return block->kind == REGISTERED ? PINNED : block->kind;
    }
    return PAGEABLE;
}

typedef struct {
    char *to;
    const char *from;
    size_t to_stride, from_stride, width, height;
} Copy;

static void run_copy(const void *arguments) {
    const Copy *copy = arguments;
    for (size_t y = 0; y < copy->height; y++)
        memcpy(copy->to + y * copy->to_stride, copy->from + y * copy->from_stride, copy->width);
}

// Pageable memory is read before the call returns, though its bytes may reach the device much later.
static char *set_source_aside(Copy *copy) {
    char *aside = malloc(copy->width * copy->height);
    if (!aside)
        emulator_abort("the host is out of memory");
    run_copy(&(Copy){aside, copy->from, copy->width, copy->from_stride, copy->width, copy->height});
    copy->from = aside;
    copy->from_stride = copy->width;
    return aside;
}

static cudaError_t queue_copy(Copy copy, enum cudaMemcpyKind direction, cudaStream_t stream, bool is_async) {
    cudaError_t result = emulator_call();
    if (result != cudaSuccess || copy.width == 0 || copy.height == 0)
        return result;
    emulator_lock();
    uint64_t number = emulator_stream_number(stream);
    Kind to = kind_of(copy.to, (copy.height - 1) * copy.to_stride + copy.width);
    Kind from = kind_of(copy.from, (copy.height - 1) * copy.from_stride + copy.width);
    if ((to == ON_DEVICE) == (direction == cudaMemcpyDeviceToHost) ||
        (from == ON_DEVICE) == (direction == cudaMemcpyHostToDevice))
        emulator_abort("a copy's direction does not match its memory");
    char *aside = from == PAGEABLE ? set_source_aside(&copy) : NULL;
    queue_add(number, run_copy, &copy, sizeof copy, aside);
    if (to == PAGEABLE || (!is_async && (to == PINNED || from == PINNED)))
        queue_run_to(queue_end(number));
    emulator_unlock();
    return cudaSuccess;
}

typedef struct {
    void *memory;
    size_t value, size;
} Fill;

static void run_fill(const void *arguments) {
    const Fill *fill = arguments;
    memset(fill->memory, (int)fill->value, fill->size);
}

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name): CUDA's signatures
cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    *total_bytes = (size_t)emulator_total_memory();
    *free_bytes = (size_t)(emulator_total_memory() - device_bytes);
    return emulator_call();
}

cudaError_t cudaMalloc(void **memory, size_t size) {
    return allocate(ON_DEVICE, memory, size);
}

cudaError_t cudaFree(void *memory) {
    return memory ? give_back(ON_DEVICE, memory) : cudaSuccess;
}

cudaError_t cudaMallocHost(void **memory, size_t size) {
    return allocate(PINNED, memory, size);
}

cudaError_t cudaFreeHost(void *memory) {
    return give_back(PINNED, memory);
}

cudaError_t cudaHostRegister(void *memory, size_t size, unsigned flags) {
    cudaError_t result = emulator_call();
    if (result == cudaSuccess)
        add_block(REGISTERED, memory, size);
    return result;
}

cudaError_t cudaHostUnregister(void *memory) {
    return give_back(REGISTERED, memory);
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t size, cudaStream_t stream) {
    return emulator_launch(stream, run_fill, &(Fill){memory, (size_t)value, size}, sizeof(Fill));
}

cudaError_t cudaMemset(void *memory, int value, size_t size) {
    return cudaMemsetAsync(memory, value, size, NULL);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind direction) {
    return queue_copy((Copy){to, from, size, size, size, 1}, direction, NULL, false);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind direction,
                            cudaStream_t stream) {
    return queue_copy((Copy){to, from, size, size, size, 1}, direction, stream, true);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_stride, const void *from, size_t from_stride, size_t width,
                         size_t height, enum cudaMemcpyKind direction) {
    return queue_copy((Copy){to, from, to_stride, from_stride, width, height}, direction, NULL, false);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_stride, const void *from, size_t from_stride, size_t width,
                              size_t height, enum cudaMemcpyKind direction, cudaStream_t stream) {
    return queue_copy((Copy){to, from, to_stride, from_stride, width, height}, direction, stream, true);
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
