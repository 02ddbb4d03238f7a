// The predictors of predict.h on 32 bytes at once.
#pragma once

#include "codec/png/predict.h"

#include <immintrin.h>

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
