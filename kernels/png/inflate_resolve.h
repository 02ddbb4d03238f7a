// Turns cells into bytes, a slice at a time. A thread owns eight cells of the slice. It follows each back
// until it meets a literal or leaves the slice, where the bytes are in the output already.
#pragma once

#include "png/inflate_state.h"

enum { CELLS_PER_THREAD = INFLATE_SLICE / TEAM };

DEVICE Cell *cell_at(InflateShared *shared, uint32_t position) {
    return &shared->ring[position % RING_CELLS];
}

// The output is read only after all eight have been followed, so that those loads overlap.
DEVICE void resolve_cells(InflateShared *shared, uint8_t *output, uint32_t slice, uint32_t first) {
    uint32_t sources[CELLS_PER_THREAD], cells[CELLS_PER_THREAD];
    UNROLLED
    for (uint32_t k = 0; k < CELLS_PER_THREAD; k++) {
        uint32_t source = first + k, cell = *cell_at(shared, source);
        while (cell > 255 && (source -= cell - 255) >= slice)
            cell = *cell_at(shared, source);
        sources[k] = source;
        cells[k] = cell;
    }
    uint64_t bytes = 0;
    UNROLLED
    for (uint32_t k = 0; k < CELLS_PER_THREAD; k++)
        bytes |= (uint64_t)(cells[k] > 255 ? output[sources[k]] : cells[k]) << 8 * k;
    store_64(output + first, bytes);
}

DEVICE void flush_whole_slices(InflateShared *shared, const PngFile *file, Cursor *cursor) {
    uint8_t *output = file->rows;
    for (; cursor->flushed + INFLATE_SLICE <= cursor->produced; cursor->flushed += INFLATE_SLICE) {
        EACH_THREAD (thread) {
            resolve_cells(shared, output, cursor->flushed, cursor->flushed + thread * CELLS_PER_THREAD);
        }
    }
}

// How far cells may be written on the way to `goal` before the ring must be flushed.
DEVICE uint32_t ring_limit(const Cursor *cursor, uint32_t goal) {
    return MIN(goal, cursor->flushed + RING_CELLS);
}

// Outputs `count` bytes as they are, or zeros if `bytes` is NULL.
DEVICE void put_plain_bytes(InflateShared *shared, const PngFile *file, Cursor *cursor, const uint8_t *bytes,
                            uint32_t count) {
    uint32_t first = cursor->produced;
    while (cursor->produced < first + count) {
        uint32_t limit = ring_limit(cursor, first + count);
        EACH_THREAD (thread) {
            for (uint32_t position = cursor->produced + thread; position < limit; position += TEAM)
                *cell_at(shared, position) = bytes ? bytes[position - first] : 0;
        }
        cursor->produced = limit;
        flush_whole_slices(shared, file, cursor);
    }
}
