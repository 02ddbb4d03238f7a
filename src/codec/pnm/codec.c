#include "codec/pnm/pnm.h"

static bool says_colour(Source *source, bool *colour, Error *error) {
    uint8_t magic[2];
    if (!source_read(source, 0, magic, sizeof magic, error))
        return false;
    *colour = magic[1] == '3' || magic[1] == '6';
    return true;
}

const Codec pnm_codec = {
    .name = "PNM",
    .keywords = {"pgm"},
    .sniff = pnm_starts,
    .says_colour = says_colour,
    .open_reader = pnm_reader_open,
    .capacity = {.sixteen_bits = true, .frames = true},
    .open_writer = pgm_writer_open,
};
