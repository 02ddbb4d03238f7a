// The wavefront of filter_avx2.c with sixteen rows. Masked loads give zeros outside a row, which is what
// the filters expect there, so the edges need no code of their own.
#include "codec/png/filter.h"

#include <immintrin.h>

enum {
    LANES = 16, // and as many steps make a tile
    LAG = 2,    // pixels behind the row above. With one, each step would wait for a move between lanes.
    TRAIL = LAG * (LANES - 1),
};

typedef struct {
    __m512i left, earlier, corner; // `earlier` is the result before `left`
    __mmask64 is_sub, is_up, is_average, is_paeth;
} Wavefront;

// A shuffle that moves sixteen pixels from a spacing of `from` bytes to one of `to` bytes.
ALWAYS_INLINE __m512i respace(size_t from, size_t to) {
    uint8_t order[64];
    for (size_t k = 0; k < sizeof order; k++)
        order[k] = (uint8_t)(k / to * from + k % to);
    return _mm512_loadu_si512(order);
}

// Rows become steps, and back.
ALWAYS_INLINE void transpose(__m512i pixels[LANES]) {
    __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
            high = _mm512_add_epi32(low, _mm512_set1_epi32(LANES / 2));
#pragma GCC unroll 4
    for (int pass = 0; pass < 4; pass++) {
        __m512i mixed[LANES];
        for (size_t k = 0; k < LANES / 2; k++) {
            mixed[2 * k] = _mm512_permutex2var_epi32(pixels[k], low, pixels[k + LANES / 2]);
            mixed[2 * k + 1] = _mm512_permutex2var_epi32(pixels[k], high, pixels[k + LANES / 2]);
        }
        for (size_t k = 0; k < LANES; k++)
            pixels[k] = mixed[k];
    }
}

static bool depends_on_left(const FilteredRows *rows) {
    for (size_t y = 0; y < rows->count; y++)
        if (filtered_row(rows, y)[-1] != FILTER_NONE && filtered_row(rows, y)[-1] != FILTER_UP)
            return true;
    return false;
}

ALWAYS_INLINE Wavefront start_wavefront(const FilteredRows *rows) {
    uint32_t filters[LANES] = {0};
    for (size_t k = 0; k < rows->count; k++)
        filters[k] = filtered_row(rows, k)[-1] * 0x01010101U;
    __m512i filter = _mm512_loadu_si512(filters);
    return (Wavefront){.is_sub = _mm512_cmpeq_epi8_mask(filter, _mm512_set1_epi8(FILTER_SUB)),
                       .is_up = _mm512_cmpeq_epi8_mask(filter, _mm512_set1_epi8(FILTER_UP)),
                       .is_average = _mm512_cmpeq_epi8_mask(filter, _mm512_set1_epi8(FILTER_AVERAGE)),
                       .is_paeth = _mm512_cmpeq_epi8_mask(filter, _mm512_set1_epi8(FILTER_PAETH))};
}

// The predictors are those of filter_avx2.c. `top` is the pixel above lane 0.
ALWAYS_INLINE __m512i advance(Wavefront *front, __m512i residual, int32_t top) {
    __m512i left = front->left, corner = front->corner;
    __m512i above = _mm512_alignr_epi32(front->earlier, _mm512_set1_epi32(top), LANES - 1);
    __m512i odd = _mm512_and_si512(_mm512_xor_si512(left, above), _mm512_set1_epi8(1));
    __m512i low = _mm512_min_epu8(left, above), high = _mm512_max_epu8(left, above);
    __m512i to_low = _mm512_subs_epu8(corner, low), to_high = _mm512_subs_epu8(high, corner);
    __mmask64 take_low =
        _mm512_mask_cmpge_epu8_mask(front->is_paeth, _mm512_subs_epu8(to_low, to_high), to_high);
    __mmask64 take_high =
        _mm512_mask_cmpge_epu8_mask(front->is_paeth, _mm512_subs_epu8(to_high, to_low), to_low);

    __m512i pixel = _mm512_mask_add_epi8(residual, front->is_paeth, residual, corner);
    pixel = _mm512_mask_add_epi8(pixel, front->is_up, residual, above);
    pixel = _mm512_mask_add_epi8(pixel, front->is_sub, residual, left);
    pixel = _mm512_mask_add_epi8(pixel, front->is_average, residual,
                                 _mm512_sub_epi8(_mm512_avg_epu8(left, above), odd));
    pixel = _mm512_mask_add_epi8(pixel, take_low, residual, low);
    pixel = _mm512_mask_add_epi8(pixel, take_high, residual, high);
    front->corner = above;
    front->earlier = left;
    return front->left = pixel;
}

ALWAYS_INLINE __mmask64 bytes_up_to(size_t end) {
    return _bzhi_u64(~0ULL, (unsigned)end);
}

// Which bytes of a lane's part of a tile lie within its row. Lane 0's part starts at pixel `x`.
ALWAYS_INLINE __mmask64 bytes_within(size_t lane, size_t x, size_t width, size_t step) {
    size_t lag = LAG * lane, from = MIN(lag - MIN(x, lag), LANES),
           to = MIN(width + lag - MIN(x, width + lag), LANES);
    return bytes_up_to(to * step) & ~bytes_up_to(from * step);
}

// `rows` has at most LANES. Saying that a tile is whole only saves working out its masks.
ALWAYS_INLINE void unfilter_tile(const FilteredRows *rows, size_t x, size_t step, bool is_whole,
                                 Wavefront *front) {
    __m512i spread = respace(step, 4), gather = respace(4, step), pixels[LANES];
    size_t skew = rows->row_bytes + 1 - LAG * step;
    uint8_t *parts[LANES];
    __mmask64 within[LANES];
    for (size_t k = 0; k < LANES; k++) {
        bool has_row = is_whole || k < rows->count;
        parts[k] = rows->first + x * step + (has_row ? k * skew : 0);
        within[k] = !has_row   ? 0
                    : is_whole ? bytes_up_to(LANES * step)
                               : bytes_within(k, x, rows->row_bytes / step, step);
        pixels[k] = _mm512_permutexvar_epi8(spread, _mm512_maskz_loadu_epi8(within[k], parts[k]));
    }
    int32_t top[LANES];
    _mm512_storeu_si512(
        top, _mm512_permutexvar_epi8(spread, _mm512_maskz_loadu_epi8(within[0], rows->above + x * step)));
    transpose(pixels);
#pragma GCC unroll 16
    for (size_t k = 0; k < LANES; k++)
        pixels[k] = advance(front, pixels[k], top[k]);
    transpose(pixels);
    for (size_t k = 0; k < LANES; k++)
        _mm512_mask_storeu_epi8(parts[k], within[k], _mm512_permutexvar_epi8(gather, pixels[k]));
}

ALWAYS_INLINE void unfilter_all(const FilteredRows *all, size_t step) {
    size_t width = all->row_bytes / step;
    for (size_t y = 0; y < all->count; y += LANES) {
        FilteredRows rows = {filtered_row(all, y), row_above(all, y), all->row_bytes,
                             MIN(all->count - y, LANES), step};
        if (!depends_on_left(&rows)) {
            unfilter_rows_avx2(&rows);
            continue;
        }
        Wavefront front = start_wavefront(&rows);
        for (size_t x = 0; x < width + TRAIL; x += LANES) {
            if (rows.count == LANES && x >= TRAIL && x + LANES <= width)
                unfilter_tile(&rows, x, step, true, &front);
            else
                unfilter_tile(&rows, x, step, false, &front);
        }
    }
}

void unfilter_rows_avx512(const FilteredRows *rows) {
    // In a narrow picture most lanes would be outside their rows.
    if (rows->step > 4 || rows->row_bytes < 2 * TRAIL * rows->step) {
        unfilter_rows_avx2(rows);
        return;
    }
    switch (rows->step) {
    case 1: unfilter_all(rows, 1); break;
    case 2: unfilter_all(rows, 2); break;
    case 3: unfilter_all(rows, 3); break;
    default: unfilter_all(rows, 4);
    }
}
