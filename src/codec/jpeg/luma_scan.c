#include "codec/jpeg/luma_scan.h"

#include "base/cpu.h"

#include <stdlib.h>

enum { MAX_DC_BYTES = 3, COPY_BITS = 56 };

// The standard's example DC table (K.3) has every size, which the input's own table need not.
static const JHUFF_TBL dc_table = {.bits = {0, 0, 1, 5, 1, 1, 1, 1, 1, 1},
                                   .huffval = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}};
static const uint16_t dc_codes[MAX_DC_SIZE + 1] = {0, 2, 3, 4, 5, 6, 14, 30, 62, 126, 254, 510};
static const uint8_t dc_code_lengths[MAX_DC_SIZE + 1] = {2, 3, 3, 3, 3, 3, 4, 5, 6, 7, 8, 9};

static bool needs_16_bits(const JQUANT_TBL *table) {
    for (int k = 0; k < DCTSIZE2; k++)
        if (table->quantval[k] > 255)
            return true;
    return false;
}

// libjpeg holds the table by rows, and a file holds it in zigzag order.
static bool append_quantisation(Buffer *file, const JQUANT_TBL *table, Error *error) {
    bool wide = needs_16_bits(table);
    uint8_t body[1 + 2 * DCTSIZE2] = {wide ? 0x10 : 0}, *at = body + 1;
    for (int diagonal = 0; diagonal < 2 * DCTSIZE - 1; diagonal++) {
        for (int k = MAX(diagonal - (DCTSIZE - 1), 0); k <= MIN(diagonal, DCTSIZE - 1); k++) {
            int row = diagonal % 2 ? k : diagonal - k;
            uint32_t value = table->quantval[row * DCTSIZE + diagonal - row];
            if (wide)
                *at++ = (uint8_t)(value >> 8);
            *at++ = (uint8_t)value;
        }
    }
    return jpeg_append_segment(file, MARKER_DQT, body, (size_t)(at - body), error);
}

static bool append_huffman(Buffer *file, uint8_t class_and_slot, const JHUFF_TBL *table, Error *error) {
    uint8_t body[17 + 256] = {class_and_slot};
    size_t count = 0;
    for (int length = 1; length <= 16; length++)
        count += body[length] = table->bits[length];
    memcpy(body + 17, table->huffval, count);
    return jpeg_append_segment(file, MARKER_DHT, body, 17 + count, error);
}

bool luma_scan_begin(const struct jpeg_decompress_struct *info, const Metadata *metadata, Buffer *file) {
    static const uint8_t scan[] = {1, 1, 0x00, 0, DCTSIZE2 - 1, 0};
    const JQUANT_TBL *quantisation = info->quant_tbl_ptrs[info->comp_info[0].quant_tbl_no];
    uint8_t frame[] = {8, 0, 0, 0, 0, 1, 1, 0x11, 0};
    store_be16(frame + 1, info->image_height);
    store_be16(frame + 3, info->image_width);
    uint8_t frame_marker = needs_16_bits(quantisation) ? MARKER_SOF_EXTENDED : MARKER_SOF_BASELINE;
    Error unused;
    return jpeg_append_head(file, metadata, &unused) && append_quantisation(file, quantisation, &unused) &&
           jpeg_append_segment(file, frame_marker, frame, sizeof frame, &unused) &&
           append_huffman(file, 0x00, &dc_table, &unused) &&
           append_huffman(file, 0x10, info->ac_huff_tbl_ptrs[info->comp_info[0].ac_tbl_no], &unused) &&
           jpeg_append_segment(file, MARKER_SOS, scan, sizeof scan, &unused);
}

// From 1 to COPY_BITS bits.
ALWAYS_INLINE void put_bits(LumaScan *scan, uint64_t bits, uint32_t length) {
    scan->pending = scan->pending << length | bits;
    scan->count += length;
    store_be64(scan->bytes.data + scan->bytes.size, scan->pending << (64 - scan->count));
    scan->bytes.size += scan->count / 8;
    scan->count %= 8;
}

ALWAYS_INLINE bool put_dc(LumaScan *scan, int32_t dc) {
    int32_t difference = dc - scan->dc;
    uint32_t size = highest_bit(2 * (uint32_t)abs(difference) + 1);
    if (size > MAX_DC_SIZE)
        return false;
    uint32_t bits = (uint32_t)(difference - (difference < 0)) & ((1U << size) - 1);
    put_bits(scan, (uint32_t)dc_codes[size] << size | bits, dc_code_lengths[size] + size);
    scan->dc = dc;
    return true;
}

// Works on a copy of the state, which can then stay in registers while bytes are stored.
ALWAYS_INLINE bool put_blocks(LumaScan *state, const uint8_t *data, const BlockSpan *blocks, size_t count) {
    LumaScan scan = *state;
    for (size_t k = 0; k < count; k++) {
        if (!put_dc(&scan, blocks[k].dc))
            return false;
        for (uint64_t at = blocks[k].ac_at, end = at + blocks[k].ac_bits; at < end; at += COPY_BITS) {
            uint32_t length = (uint32_t)MIN(end - at, COPY_BITS);
            put_bits(&scan, load_be64(data + at / 8) << at % 8 >> (64 - length), length);
        }
    }
    *state = scan;
    return true;
}

CPU_TARGET_AVX2 static bool put_blocks_bmi2(LumaScan *scan, const uint8_t *data, const BlockSpan *blocks,
                                            size_t count) {
    return put_blocks(scan, data, blocks, count);
}

// Moves the finished bytes to the file, with a zero after each FF so that none reads as a marker.
static bool stuff(Buffer *bytes, Buffer *file) {
    Error unused;
    if (!buffer_reserve(file, file->size + 2 * bytes->size, &unused))
        return false;
    uint8_t *to = file->data + file->size;
    for (const uint8_t *from = bytes->data, *end = from + bytes->size; from < end;) {
        const uint8_t *found = memchr(from, 0xFF, (size_t)(end - from)), *next = found ? found + 1 : end;
        to = mempcpy(to, from, (size_t)(next - from));
        if (found)
            *to++ = 0;
        from = next;
    }
    file->size = (size_t)(to - file->data);
    bytes->size = 0;
    return true;
}

bool luma_scan_append(LumaScan *scan, const uint8_t *data, const BlockSpan *blocks, size_t count,
                      Buffer *file) {
    size_t source_bytes = (blocks[count - 1].ac_at + blocks[count - 1].ac_bits - blocks[0].ac_at) / 8;
    Error unused;
    return buffer_reserve(&scan->bytes, source_bytes + count * MAX_DC_BYTES + 2 * sizeof(uint64_t),
                          &unused) &&
           (cpu_has_avx2() ? put_blocks_bmi2(scan, data, blocks, count)
                           : put_blocks(scan, data, blocks, count)) &&
           stuff(&scan->bytes, file);
}

bool luma_scan_end(LumaScan *scan, Buffer *file) {
    Error unused;
    put_bits(scan, 0x7F, 7); // fills the last byte, if one is begun, with ones
    return stuff(&scan->bytes, file) && buffer_append(file, (uint8_t[]){0xFF, MARKER_EOI}, 2, &unused);
}
