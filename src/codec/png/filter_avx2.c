// The loops of filter.h with AVX2.
#include "base/shared.h"
#include "codec/png/filter.h"
#include "codec/png/format.h"

#include <immintrin.h>

// The predictors of format.h on 32 bytes at once.

// Saturation makes a distance 0 when the corner lies outside the range of left and above.
ALWAYS_INLINE __m256i paeth_avx2(__m256i left, __m256i above, __m256i corner) {
    __m256i low = _mm256_min_epu8(left, above), high = _mm256_max_epu8(left, above);
    __m256i to_low = _mm256_subs_epu8(corner, low), to_high = _mm256_subs_epu8(high, corner);
    __m256i take_low =
        _mm256_cmpeq_epi8(_mm256_min_epu8(_mm256_subs_epu8(to_low, to_high), to_high), to_high);
    __m256i take_high = _mm256_cmpeq_epi8(_mm256_min_epu8(_mm256_subs_epu8(to_high, to_low), to_low), to_low);
    return _mm256_blendv_epi8(_mm256_blendv_epi8(corner, low, take_low), high, take_high);
}

// The instruction rounds up and PNG rounds down.
ALWAYS_INLINE __m256i average_avx2(__m256i left, __m256i above) {
    __m256i odd = _mm256_and_si256(_mm256_xor_si256(left, above), _mm256_set1_epi8(1));
    return _mm256_sub_epi8(_mm256_avg_epu8(left, above), odd);
}

ALWAYS_INLINE __m256i predict_avx2(uint32_t filter, __m256i left, __m256i above, __m256i corner) {
    switch (filter) {
    case FILTER_SUB: return left;
    case FILTER_UP: return above;
    case FILTER_AVERAGE: return average_avx2(left, above);
    case FILTER_PAETH: return paeth_avx2(left, above, corner);
    default: return _mm256_setzero_si256();
    }
}

enum { VECTOR = 32 };

static __m256i load(const uint8_t *at) {
    return _mm256_loadu_si256((const __m256i *)at);
}

// The last vector overlaps the one before it, which is cheaper than a tail of single bytes.
ALWAYS_INLINE void filter_vectors(uint32_t filter, const uint8_t *row, const uint8_t *above,
                                  size_t pixel_size, size_t from, size_t size, uint8_t *residuals) {
    for (size_t next = from; next < size; next += VECTOR) {
        size_t at = MIN(next, size - VECTOR);
        __m256i up = filter >= FILTER_UP ? load(above + at) : _mm256_setzero_si256();
        __m256i corner = filter >= FILTER_UP ? load(above + at - pixel_size) : _mm256_setzero_si256();
        __m256i prediction = predict_avx2(filter, load(row + at - pixel_size), up, corner);
        _mm256_storeu_si256((__m256i *)(residuals + at), _mm256_sub_epi8(load(row + at), prediction));
    }
}

void filter_row_avx2(uint32_t filter, const uint8_t *row, const uint8_t *above, size_t pixel_size,
                     size_t size, uint8_t *residuals) {
    size_t start = size >= pixel_size + VECTOR ? pixel_size : size;
    filter_row_portable(filter, row, above, pixel_size, start, residuals);
    switch (filter) {
    case FILTER_NONE: filter_vectors(FILTER_NONE, row, above, pixel_size, start, size, residuals); break;
    case FILTER_SUB: filter_vectors(FILTER_SUB, row, above, pixel_size, start, size, residuals); break;
    case FILTER_UP: filter_vectors(FILTER_UP, row, above, pixel_size, start, size, residuals); break;
    case FILTER_AVERAGE:
        filter_vectors(FILTER_AVERAGE, row, above, pixel_size, start, size, residuals);
        break;
    default: filter_vectors(FILTER_PAETH, row, above, pixel_size, start, size, residuals);
    }
}

uint32_t residual_cost_avx2(uint32_t filter, const uint8_t *residuals, size_t size) {
    __m256i cap = _mm256_set1_epi8(MAX_COST_OF_SIZE), sums = _mm256_setzero_si256();
    size_t at = 1;
    for (; at + VECTOR <= size; at += VECTOR) {
        __m256i bytes = load(residuals + at);
        __m256i of_size = filter == FILTER_NONE ? cap : _mm256_min_epu8(_mm256_abs_epi8(bytes), cap);
        __m256i costs = _mm256_andnot_si256(_mm256_cmpeq_epi8(bytes, load(residuals + at - 1)),
                                            _mm256_add_epi8(of_size, _mm256_set1_epi8(COST_OF_CHANGE)));
        sums = _mm256_add_epi64(sums, _mm256_sad_epu8(costs, _mm256_setzero_si256()));
    }
    uint64_t parts[4];
    _mm256_storeu_si256((__m256i *)parts, sums);
    return (uint32_t)(parts[0] + parts[1] + parts[2] + parts[3]) +
           residual_cost_portable(filter, residuals + at - 1, size - at + 1);
}

// Unfiltering. A pixel depends on its left neighbour, so a single row can only go a pixel at a time. Eight
// rows can go together as a wavefront: each 32-bit lane holds a pixel of its own row, one behind the row
// above, whose latest result is then the very neighbour that it needs. In one beat, every lane moves on by a
// pixel.

enum { LANES = 8, GROUP = 4 }; // a group of beats shares its loads and stores

ALWAYS_INLINE __m256i load_pixel(const uint8_t *at) {
    return _mm256_zextsi128_si256(_mm_loadl_epi64((const __m128i *)at));
}

ALWAYS_INLINE void store_pixel(uint8_t *at, __m256i pixel, size_t pixel_size) {
    long long bytes = _mm_cvtsi128_si64(_mm256_castsi256_si128(pixel));
    memcpy(at, &bytes, pixel_size);
}

ALWAYS_INLINE void span_by(uint32_t filter, uint8_t *row, const uint8_t *above, size_t from, size_t to,
                           size_t pixel_size) {
    __m256i left = from ? load_pixel(row + from - pixel_size) : _mm256_setzero_si256();
    __m256i corner = from ? load_pixel(above + from - pixel_size) : _mm256_setzero_si256();
    for (size_t at = from; at < to; at += pixel_size) {
        __m256i up = load_pixel(above + at);
        left = _mm256_add_epi8(load_pixel(row + at), predict_avx2(filter, left, up, corner));
        store_pixel(row + at, left, pixel_size);
        corner = up;
    }
}

static void add_rows(uint8_t *restrict row, const uint8_t *restrict above, size_t from, size_t to) {
    for (size_t at = from; at < to; at++)
        row[at] += above[at];
}

// Pixels `from` to `to` of row `y`, one at a time.
ALWAYS_INLINE void unfilter_span(const FilteredRows *rows, size_t y, size_t from, size_t to,
                                 size_t pixel_size) {
    uint8_t *row = filtered_row(rows, y);
    const uint8_t *above = row_above(rows, y);
    switch (row[-1]) {
    case FILTER_SUB: span_by(FILTER_SUB, row, above, from * pixel_size, to * pixel_size, pixel_size); break;
    case FILTER_UP: add_rows(row, above, from * pixel_size, to * pixel_size); break;
    case FILTER_AVERAGE:
        span_by(FILTER_AVERAGE, row, above, from * pixel_size, to * pixel_size, pixel_size);
        break;
    case FILTER_PAETH:
        span_by(FILTER_PAETH, row, above, from * pixel_size, to * pixel_size, pixel_size);
        break;
    default: break;
    }
}

typedef struct {
    __m256i left, corner;
    // Paeth with some neighbours zeroed is Sub, Up or None, so masks let each lane have its own filter.
    __m256i uses_left, uses_above, uses_corner, averages;
} Wavefront;

// Lane k starts at pixel LANES - k of row y + k; the pixels before it are finished.
ALWAYS_INLINE Wavefront start_wavefront(const FilteredRows *rows, size_t y, size_t pixel_size) {
    int32_t left[LANES], corner[LANES], filters[LANES];
    for (size_t k = 0; k < LANES; k++) {
        memcpy(&left[k], filtered_row(rows, y + k) + (LANES - 1 - k) * pixel_size, 4);
        memcpy(&corner[k], row_above(rows, y + k) + (LANES - 1 - k) * pixel_size, 4);
        filters[k] = filtered_row(rows, y + k)[-1];
    }
    __m256i filter = _mm256_loadu_si256((const __m256i *)filters);
    __m256i is_paeth = _mm256_cmpeq_epi32(filter, _mm256_set1_epi32(FILTER_PAETH));
    return (Wavefront){
        .left = _mm256_loadu_si256((const __m256i *)left),
        .corner = _mm256_loadu_si256((const __m256i *)corner),
        .uses_left = _mm256_or_si256(is_paeth, _mm256_cmpeq_epi32(filter, _mm256_set1_epi32(FILTER_SUB))),
        .uses_above = _mm256_or_si256(is_paeth, _mm256_cmpeq_epi32(filter, _mm256_set1_epi32(FILTER_UP))),
        .uses_corner = is_paeth,
        .averages = _mm256_cmpeq_epi32(filter, _mm256_set1_epi32(FILTER_AVERAGE)),
    };
}

// `top` is the pixel above lane 0.
ALWAYS_INLINE __m256i advance(Wavefront *front, __m256i residual, const uint8_t *top, bool all_paeth) {
    int32_t top_pixel;
    memcpy(&top_pixel, top, sizeof top_pixel);
    __m256i shifted = _mm256_permutevar8x32_epi32(front->left, _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6));
    __m256i above = _mm256_blend_epi32(shifted, _mm256_set1_epi32(top_pixel), 1);
    if (all_paeth) {
        front->left = _mm256_add_epi8(residual, paeth_avx2(front->left, above, front->corner));
    } else {
        __m256i averaged = _mm256_and_si256(average_avx2(front->left, above), front->averages);
        __m256i others = paeth_avx2(_mm256_and_si256(front->left, front->uses_left),
                                    _mm256_and_si256(above, front->uses_above),
                                    _mm256_and_si256(front->corner, front->uses_corner));
        front->left = _mm256_add_epi8(_mm256_add_epi8(residual, averaged), others);
    }
    front->corner = above;
    return front->left;
}

// Transposes the 4x4 pixels in each half: rows become beats, and back.
ALWAYS_INLINE void transpose(__m256i pixels[GROUP]) {
    __m256i low01 = _mm256_unpacklo_epi32(pixels[0], pixels[1]),
            high01 = _mm256_unpackhi_epi32(pixels[0], pixels[1]);
    __m256i low23 = _mm256_unpacklo_epi32(pixels[2], pixels[3]),
            high23 = _mm256_unpackhi_epi32(pixels[2], pixels[3]);
    pixels[0] = _mm256_unpacklo_epi64(low01, low23);
    pixels[1] = _mm256_unpackhi_epi64(low01, low23);
    pixels[2] = _mm256_unpacklo_epi64(high01, high23);
    pixels[3] = _mm256_unpackhi_epi64(high01, high23);
}

// A shuffle that moves four pixels from a spacing of `from` bytes to one of `to` bytes.
ALWAYS_INLINE __m256i respace(size_t from, size_t to) {
    uint8_t order[16];
    for (size_t k = 0; k < sizeof order; k++)
        order[k] = (uint8_t)(k / to * from + k % to);
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)order));
}

ALWAYS_INLINE void store_group(uint8_t *at, __m128i pixels, size_t pixel_size) {
    int32_t word = pixel_size == 3 ? _mm_extract_epi32(pixels, 2) : _mm_cvtsi128_si32(pixels);
    if (pixel_size == 4)
        _mm_storeu_si128((__m128i *)at, pixels);
    else if (pixel_size >= 2)
        _mm_storel_epi64((__m128i *)at, pixels);
    if (pixel_size % 2 == 1)
        memcpy(at + (pixel_size - 1) * GROUP, &word, sizeof word);
}

// Runs lane 0 from pixel LANES up to `end`, and the other lanes as far behind.
ALWAYS_INLINE void run_wavefront(const FilteredRows *rows, size_t y, size_t end, size_t pixel_size,
                                 bool all_paeth) {
    Wavefront front = start_wavefront(rows, y, pixel_size);
    __m256i spread = respace(pixel_size, 4), gather = respace(4, pixel_size);
    size_t skew = rows->row_bytes + 1 - pixel_size;
    uint8_t *first = filtered_row(rows, y);
    const uint8_t *top = row_above(rows, y);
    for (size_t at = LANES * pixel_size; at < end * pixel_size; at += GROUP * pixel_size) {
        __m256i pixels[GROUP];
        for (size_t k = 0; k < GROUP; k++) {
            const uint8_t *upper = first + at + k * skew, *lower = upper + GROUP * skew;
            pixels[k] = _mm256_shuffle_epi8(
                _mm256_loadu2_m128i((const __m128i *)lower, (const __m128i *)upper), spread);
        }
        transpose(pixels);
#pragma GCC unroll 4
        for (size_t k = 0; k < GROUP; k++)
            pixels[k] = advance(&front, pixels[k], top + at + k * pixel_size, all_paeth);
        transpose(pixels);
        for (size_t k = 0; k < GROUP; k++) {
            __m256i packed = _mm256_shuffle_epi8(pixels[k], gather);
            store_group(first + at + k * skew, _mm256_castsi256_si128(packed), pixel_size);
            store_group(first + at + (k + GROUP) * skew, _mm256_extracti128_si256(packed, 1), pixel_size);
        }
    }
}

static unsigned filters_used(const FilteredRows *rows, size_t y) {
    unsigned used = 0;
    for (size_t k = 0; k < LANES; k++)
        used |= 1U << filtered_row(rows, y + k)[-1];
    return used;
}

ALWAYS_INLINE void unfilter_eight_rows(const FilteredRows *rows, size_t y, size_t width, size_t pixel_size) {
    unsigned used = filters_used(rows, y);
    bool depends_on_left = used & ~(1U << FILTER_NONE | 1U << FILTER_UP);
    size_t end = width / GROUP * GROUP;
    for (size_t k = 0; k < LANES; k++)
        unfilter_span(rows, y + k, 0, depends_on_left ? LANES - k : width, pixel_size);
    if (!depends_on_left)
        return;
    if (used == 1U << FILTER_PAETH)
        run_wavefront(rows, y, end, pixel_size, true);
    else
        run_wavefront(rows, y, end, pixel_size, false);
    for (size_t k = 0; k < LANES; k++)
        unfilter_span(rows, y + k, end - k, width, pixel_size);
}

ALWAYS_INLINE void unfilter_all(const FilteredRows *rows, size_t pixel_size) {
    size_t width = rows->row_bytes / pixel_size, y = 0;
    for (; pixel_size <= 4 && width >= LANES + GROUP && y + LANES <= rows->count; y += LANES)
        unfilter_eight_rows(rows, y, width, pixel_size);
    for (; y < rows->count; y++)
        unfilter_span(rows, y, 0, width, pixel_size);
}

void unfilter_rows_avx2(const FilteredRows *rows) {
    switch (rows->pixel_size) {
    case 1: unfilter_all(rows, 1); break;
    case 2: unfilter_all(rows, 2); break;
    case 3: unfilter_all(rows, 3); break;
    case 4: unfilter_all(rows, 4); break;
    case 6: unfilter_all(rows, 6); break;
    default: unfilter_all(rows, 8);
    }
}
