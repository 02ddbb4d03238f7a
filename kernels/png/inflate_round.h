// One round decodes all that is staged of a Huffman-coded block. A thread owns the tokens that start in its
// segment. It cannot know where the first of them starts, so it guesses, and corrects itself by where its
// neighbour ended. That settles quickly, since decoders that start apart soon fall into step.
#pragma once

#include "png/inflate_resolve.h"

typedef struct {
    Meaning meaning;
    uint32_t bits;
    uint32_t size;  // bytes of output
    uint32_t value; // the literal, or the distance
} Token;

DEVICE Token read_token(const InflateShared *shared, uint32_t position) {
    uint32_t window = peek(shared, position);
    Entry entry = decode_word(&shared->litlen, shared->litlen_table, LITLEN_LOOKUP_BITS, window);
    Token token = {entry_meaning(entry), entry_bits(entry), 1, entry >> 16};
    if (token.meaning != MEANS_MATCH)
        return token;
    token.size = entry_value(entry, window);
    window = peek(shared, position + token.bits);
    entry = decode_word(&shared->distance, shared->distance_table, DISTANCE_LOOKUP_BITS, window);
    token.meaning = entry_meaning(entry);
    token.bits += entry_bits(entry);
    token.value = entry_value(entry, window);
    return token;
}

// Finds where the segment ends and how much it makes, if it starts where the thread believes.
DEVICE void measure_segment(InflateShared *shared, uint32_t thread) {
    uint32_t position = shared->start[thread], size = 0, stop = 0;
    while (position < (thread + 1) * SEGMENT_BITS) {
        Token token = read_token(shared, position);
        position += token.bits;
        if (token.meaning >= MEANS_END) {
            stop = token.meaning;
            break;
        }
        size += token.size;
    }
    shared->end[thread] = (uint16_t)position;
    shared->stop[thread] = (uint8_t)stop;
    shared->output[thread] = size;
}

enum { MUST_MEASURE = UINT32_MAX };

DEVICE void follow_neighbour(InflateShared *shared, uint32_t thread) {
    if (shared->stop[thread])
        team_min(&shared->first_stopped, thread);
    if (thread > 0 && !shared->stop[thread - 1] && shared->start[thread] != shared->end[thread - 1]) {
        shared->start[thread] = shared->end[thread - 1];
        shared->output[thread] = MUST_MEASURE;
        team_min(&shared->first_moved, thread);
    }
}

// Thread 0 knows its start, and each pass settles at least one more thread, so this ends. Returns the last
// thread that belongs to the block.
DEVICE uint32_t settle_segments(InflateShared *shared, uint32_t origin) {
    EACH_THREAD (thread) {
        shared->start[thread] = (uint16_t)(thread == 0 ? origin : thread * SEGMENT_BITS);
        shared->output[thread] = MUST_MEASURE;
    }
    do {
        EACH_THREAD (thread) {
            if (shared->output[thread] == MUST_MEASURE)
                measure_segment(shared, thread);
            if (thread == 0) {
                shared->first_moved = TEAM;
                shared->first_stopped = TEAM - 1;
            }
        }
        EACH_THREAD (thread) {
            follow_neighbour(shared, thread);
        }
    } while (shared->first_moved <= shared->first_stopped);
    return shared->first_stopped;
}

// Writes the cells from `from` to `to` of a match that starts at `first`. A match may overlap itself; its
// cells then reach back by a multiple of the distance, to before the match, which keeps chains short.
DEVICE void write_match(InflateShared *shared, uint32_t first, uint32_t distance, uint32_t from,
                        uint32_t to) {
    uint32_t reach = from == first ? distance : ((from - first) / distance + 1) * distance;
    bool possible = distance <= first;
    if (!possible)
        team_or(&shared->invalid, 1);
    for (uint32_t position = from; position < to; position++) {
        reach += position - first == reach ? distance : 0;
        *cell_at(shared, position) = (Cell)(possible ? 255 + reach : 0);
    }
}

// Writes the segment's cells up to `limit`, and remembers where to go on. Those before `done` are written.
DEVICE void write_segment(InflateShared *shared, uint32_t thread, uint32_t base, uint32_t done,
                          uint32_t limit) {
    uint32_t position = shared->start[thread], end = shared->end[thread],
             cell = base + shared->output[thread];
    while (position < end && cell < limit) {
        Token token = read_token(shared, position);
        if (token.meaning == MEANS_LITERAL)
            *cell_at(shared, cell) = (Cell)token.value;
        else if (token.meaning == MEANS_MATCH)
            write_match(shared, cell, token.value, MAX(cell, done), MIN(cell + token.size, limit));
        if (cell + token.size > limit)
            break;
        position += token.bits;
        cell += token.size;
    }
    shared->start[thread] = (uint16_t)position;
    shared->output[thread] = cell - base;
}

// False if the data is invalid. Sets `*block_ended` if the block ended in this round.
DEVICE bool decode_round(InflateShared *shared, const PngFile *file, Cursor *cursor, bool *block_ended) {
    stage_input(shared, file, cursor->at);
    uint32_t last = settle_segments(shared, cursor->at % 32);
    EACH_THREAD (thread) {
        if (thread > last)
            shared->output[thread] = 0;
    }
    team_prefix_sum(shared->output);
    uint32_t base = cursor->produced, goal = base + shared->output[TEAM];
    cursor->at = cursor->at / 32 * 32 + shared->end[last];
    *block_ended = shared->stop[last] == MEANS_END;
    if (shared->stop[last] == MEANS_NOTHING || goal > file->rows_bytes || cursor->at > file->data_bytes * 8)
        return false;
    // Photographs fit the ring at once. Long runs take several turns.
    while (cursor->produced < goal) {
        uint32_t limit = ring_limit(cursor, goal);
        EACH_THREAD (thread) {
            if (thread <= last)
                write_segment(shared, thread, base, cursor->produced, limit);
        }
        cursor->produced = limit;
        flush_whole_slices(shared, file, cursor);
    }
    return !shared->invalid;
}
