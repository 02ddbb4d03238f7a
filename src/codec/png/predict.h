// PNG's five row filters, for host and device alike.
#pragma once

#include "base/shared.h"

typedef enum { FILTER_NONE, FILTER_SUB, FILTER_UP, FILTER_AVERAGE, FILTER_PAETH, FILTER_COUNT } Filter;

// The standard's predictor in a form without absolute values: of left and above, take the one that is at
// least twice as far from the corner as the other, and the corner if neither is.
SHARED int paeth(int left, int above, int corner) {
    int low = MIN(left, above), high = MAX(left, above);
    int pivot = 3 * corner - low - high;
    int nearer = high <= pivot ? low : corner;
    return pivot <= low ? high : nearer;
}

SHARED int predict(uint32_t filter, int left, int above, int corner) {
    switch (filter) {
    case FILTER_SUB: return left;
    case FILTER_UP: return above;
    case FILTER_AVERAGE: return (left + above) >> 1;
    case FILTER_PAETH: return paeth(left, above, corner);
    default: return 0;
    }
}

// The prediction for byte `at` of a row whose pixels have `step` bytes. Sub and None do not read `above`.
SHARED int predict_at(uint32_t filter, const uint8_t *row, const uint8_t *above, size_t at, size_t step) {
    bool has_left = at >= step, uses_above = filter >= FILTER_UP;
    return predict(filter, has_left ? row[at - step] : 0, uses_above ? above[at] : 0,
                   has_left && uses_above ? above[at - step] : 0);
}
