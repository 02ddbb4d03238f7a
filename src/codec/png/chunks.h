// The structure of a PNG file: everything but the compressed rows, and where those lie.
#pragma once

#include "base/picture.h"
#include "codec/metadata.h"
#include "codec/png/format.h"
#include "io/source.h"

#define PNG_SIGNATURE "\x89PNG\r\n\x1A\n"
enum { PNG_SIGNATURE_BYTES = 8 };

typedef enum { PNG_GRAY = 0, PNG_RGB = 2, PNG_PALETTE = 3, PNG_GRAY_ALPHA = 4, PNG_RGBA = 6 } PngColourType;

typedef enum {
    PNG_ENDS_WELL,
    PNG_ENDS_EARLY,      // the file ends before IEND does
    PNG_ENDS_IN_RUBBISH, // what stands at `end` is no chunk
    PNG_ENDS_BAD_CRC,    // of IEND
} PngEnding;

typedef struct {
    uint32_t width, height;
    uint32_t depth;
    PngColourType colour_type;
    bool interlaced;
    bool animated;
    bool has_layers; // as Fireworks saves its documents
    bool has_palette;
    bool has_transparency;   // a tRNS chunk: alpha in `palette`, or `key`
    uint8_t palette[256][4]; // RGBA; entries that the file lacks are opaque black, as viewers show them
    uint32_t key[3];
    uint64_t data_at;    // the first IDAT chunk
    uint64_t data_end;   // just past the last, or the end of a file that is cut short in its CRC
    uint64_t data_bytes; // in all IDAT chunks
    PngEnding ending;
    uint64_t end; // just past the last whole chunk
} PngInfo;

// Walks all chunk headers, since an eXIf may follow the rows, and checks the chunks that matter but IDAT.
// A flaw in the ending is only noted, since what it means depends on whether all the rows came before it.
bool png_scan(Source *source, PngInfo *info, Metadata *metadata, Error *error);

// The error for a file whose rows are not all there.
void png_explain_missing_rows(const PngInfo *info, Error *error);

// From the first 64 bytes of a file.
bool png_says_colour(Span head);

// Not interlaced, 8 or 16 bits, no transparent key, and a sound ending: the kinds that the GPU decodes.
bool png_is_plain(const PngInfo *info);

// Samples a pixel, as stored.
uint32_t png_stored_channels(const PngInfo *info);

// The bytes of a stored row of this many pixels, without its filter byte.
size_t png_row_bytes(const PngInfo *info, size_t width);

// How many bytes the compressed data must inflate to.
uint64_t png_inflated_bytes(const PngInfo *info);

// The picture once palettes, keys and small depths are expanded.
Picture png_shape(const PngInfo *info);
