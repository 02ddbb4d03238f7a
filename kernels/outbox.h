// A wave's last launch. A team copies one file's result across the bus, into pinned memory from which the
// host can write it without asking CUDA for anything.
#pragma once

#include "team.h"

enum { OUTBOX_ALIGNMENT = 256 };
static const uint32_t NOT_IN_OUTBOX = UINT32_MAX;

typedef struct {
    const uint8_t *result;
    const uint32_t *result_bytes;
    uint32_t *offset; // in the outbox; left alone if the result is too large, or there is no room for it
} OutboxFile;

typedef struct {
    const OutboxFile *files;
    uint32_t file_count, largest_result;
    uint8_t *outbox;
    uint32_t outbox_bytes;
    uint32_t *taken_bytes; // starts as 0
} OutboxGrid;

typedef struct {
    uint32_t size, offset;
} OutboxShared;

DEVICE void claim_room(OutboxShared *shared, const OutboxGrid *grid, const OutboxFile *file) {
    uint32_t size = *file->result_bytes;
    shared->size = 0;
    if (size > grid->largest_result)
        return;
    shared->offset = team_take_many(grid->taken_bytes, (uint32_t)round_up(size, OUTBOX_ALIGNMENT));
    if (shared->offset + size > grid->outbox_bytes)
        return;
    shared->size = size;
    *file->offset = shared->offset;
}

DEVICE void run_outbox(OutboxShared *shared, const OutboxGrid *grid, uint32_t team) {
    OutboxFile file = grid->files[team];
    ALONE(claim_room(shared, grid, &file))
    if (shared->size == 0)
        return;
    uint8_t *to = grid->outbox + shared->offset;
    uint32_t word = sizeof(uint64_t),
             in_words = (uintptr_t)file.result % word == 0 ? shared->size / word * word : 0;
    EACH_THREAD (thread) {
        for (uint32_t at = thread * word; at < in_words; at += TEAM * word)
            store_64(to + at, load_64(file.result + at));
        for (uint32_t at = in_words + thread; at < shared->size; at += TEAM)
            to[at] = file.result[at];
    }
}
