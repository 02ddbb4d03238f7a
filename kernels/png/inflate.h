// Stage 1, inflate. A block owns one file's zlib stream, and takes its deflate blocks in order.
//
// The stream is untrusted. Input is read only through stage_input and after a check of its length, output is
// counted against `rows_bytes` before it is written, and every loop consumes input.
#pragma once

#include "png/inflate_header.h"
#include "png/inflate_round.h"

// A round costs the same however little it decodes. A stream of millions of empty blocks is left to the CPU.
enum { FREE_ROUNDS = 1 << 15, OUTPUT_BYTES_PER_ROUND = 256 };

DEVICE bool take_round(Cursor *cursor) {
    return cursor->rounds_left-- > 0;
}

DEVICE bool copy_stored_block(InflateShared *shared, const PngFile *file, Cursor *cursor) {
    uint32_t first = (cursor->at + 7) / 8 + 4;
    if (first > file->data_bytes)
        return false;
    const uint8_t *head = file->data + first - 4;
    uint32_t count = head[0] | (uint32_t)head[1] << 8, complement = head[2] | (uint32_t)head[3] << 8;
    if ((count ^ complement) != 0xFFFF || first + count > file->data_bytes ||
        cursor->produced + count > file->rows_bytes)
        return false;
    put_plain_bytes(shared, file, cursor, file->data + first, count);
    cursor->at = (first + count) * 8;
    return true;
}

DEVICE bool decode_coded_block(InflateShared *shared, const PngFile *file, Cursor *cursor, uint32_t type,
                               uint32_t position) {
    uint32_t header_start = position;
    if (!read_block_codes(shared, type, &position))
        return false;
    cursor->at += position - header_start;
    for (bool ended = false; !ended;)
        if (!take_round(cursor) || !decode_round(shared, file, cursor, &ended))
            return false;
    return true;
}

DEVICE bool inflate_blocks(InflateShared *shared, const PngFile *file, Cursor *cursor) {
    for (bool final_block = false; !final_block;) {
        stage_input(shared, file, cursor->at);
        uint32_t position = cursor->at % 32, header = peek(shared, position), type = header >> 1 & 3;
        final_block = (header & 1) != 0;
        cursor->at += 3;
        if (!take_round(cursor) ||
            !(type == BLOCK_STORED ? copy_stored_block(shared, file, cursor)
                                   : decode_coded_block(shared, file, cursor, type, position + 3)))
            return false;
    }
    return true;
}

DEVICE bool inflate_stream(InflateShared *shared, PngFile *file) {
    if (file->data_bytes < ZLIB_HEADER_BYTES || !zlib_header_is_valid(file->data[0], file->data[1]))
        return false;
    ALONE(shared->invalid = 0)
    clear_cells(shared, 0, RING_CELLS);
    Cursor cursor = {ZLIB_HEADER_BYTES * 8, 0, 0, FREE_ROUNDS + file->rows_bytes / OUTPUT_BYTES_PER_ROUND};
    if (!inflate_blocks(shared, file, &cursor))
        return false;
    uint32_t trailer = (cursor.at + 7) / 8;
    if (cursor.produced != file->rows_bytes || trailer + ZLIB_TRAILER_BYTES > file->data_bytes)
        return false;
    uint32_t padded = (uint32_t)round_up(file->rows_bytes + UNFILTER_OVERREAD, INFLATE_SLICE);
    put_plain_bytes(shared, file, &cursor, NULL, padded - file->rows_bytes);
    ALONE(file->stored_adler = load_be32(file->data + trailer))
    return true;
}

DEVICE void run_inflate(InflateShared *shared, const PngWave *wave, uint32_t block) {
    PngFile *file = &wave->files[block];
    if (!file->rejected && !inflate_stream(shared, file)) {
        ALONE(file->rejected = 1)
    }
}
