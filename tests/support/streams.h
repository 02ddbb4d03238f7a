// Damages PNG files in ways that get past their chunk CRCs.
#pragma once

#include "support/png_files.h"

static inline Span png_with_damaged_stream(Span file, uint64_t seed) {
    Span stream = png_bodies(file, "IDAT");
    uint32_t size = (uint32_t)stream.size, at = roll(&seed, size),
             near_start = roll(&seed, MIN(size, 60) * 8);
    Span rows = zlib_unpack(stream, 1 << 20);
    switch (roll(&seed, 7)) {
    case 0: return png_with_stream(file, (Span){stream.data, at});
    case 1: return png_with_stream(file, span_splice(stream, at, 1, (Span){0}));
    case 2: return png_with_stream(file, span_flip(stream, near_start));
    case 3: return png_with_stream(file, zlib_pack(span_join(rows, span_of_text("x"))));
    case 4: return png_with_stream(file, zlib_pack((Span){rows.data, rows.size - 1}));
    case 5: return png_with_stream(file, zlib_pack(span_splice(rows, 0, 1, span_of_text("\5"))));
    default: return png_with_stream(file, span_flip(stream, roll(&seed, size * 8)));
    }
}
