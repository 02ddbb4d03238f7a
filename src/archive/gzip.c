#include "archive/gzip.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 256 << 10 };

// Reading. A gzip file is any number of streams, as bgzip and `cat` make them, and tapes pad it with zeros.

struct GzipReader {
    enum { BETWEEN_STREAMS, IN_HEADER, IN_DATA } place;
    struct isal_gzip_header header;
    struct inflate_state state;
    uint8_t block[BLOCK_BYTES];
};

GzipReader *gzip_reader_new(void) {
    return calloc(1, sizeof(GzipReader));
}

// Takes some of the input in `state`.
static bool inflate_some(GzipReader *gzip, Error *error) {
    struct inflate_state *state = &gzip->state;
    if (gzip->place == IN_HEADER) {
        int result = isal_read_gzip_header(state, &gzip->header);
        if (result == ISAL_DECOMP_OK)
            gzip->place = IN_DATA;
        return result >= 0 || FAIL(error, "the archive is damaged: bytes that are not gzip");
    }
    int result = isal_inflate(state);
    if (result == ISAL_INCORRECT_CHECKSUM)
        return FAIL(error, "the archive is damaged: bad checksum (gzip's CRC)");
    if (state->block_state == ISAL_BLOCK_FINISH)
        gzip->place = BETWEEN_STREAMS;
    return result >= 0 || FAIL(error, "the archive is damaged: corrupt gzip data");
}

// Returns how many zeros come before the next stream, and starts that if it is in view.
static size_t skip_padding(GzipReader *gzip, Span input) {
    size_t zeros = 0;
    while (zeros < input.size && input.data[zeros] == 0)
        zeros++;
    if (zeros < input.size) {
        isal_inflate_init(&gzip->state);
        gzip->state.crc_flag = ISAL_GZIP;
        gzip->header = (struct isal_gzip_header){0};
        gzip->place = IN_HEADER;
    }
    return zeros;
}

bool gzip_read(GzipReader *gzip, Source *source, uint64_t *offset, Span *bytes, Error *error) {
    struct inflate_state *state = &gzip->state;
    for (*bytes = (Span){gzip->block, 0}; bytes->size == 0;) {
        Span input;
        source_release(source, *offset);
        if (!source_view(source, *offset, 1, &input, error) ||
            (source->seekable && input.size < BLOCK_BYTES / 8 &&
             !source_view(source, *offset, BLOCK_BYTES / 2, &input, error)))
            return false;
        if (gzip->place == BETWEEN_STREAMS) {
            if (input.size == 0)
                break;
            *offset += skip_padding(gzip, input);
            continue;
        }
        uint32_t given = (uint32_t)MIN(input.size, BLOCK_BYTES);
        state->next_in = (uint8_t *)input.data;
        state->avail_in = given;
        state->next_out = gzip->block;
        state->avail_out = BLOCK_BYTES;
        if (!inflate_some(gzip, error))
            return false;
        *offset += given - state->avail_in;
        bytes->size = BLOCK_BYTES - state->avail_out;
        if (given == 0 && bytes->size == 0 && gzip->place != BETWEEN_STREAMS)
            return FAIL_CUT_SHORT(error);
    }
    return true;
}

// Writing.

struct GzipWriter {
    struct isal_zstream stream;
    size_t filled;
    uint8_t scratch[ISAL_DEF_LVL1_DEFAULT], input[BLOCK_BYTES], output[BLOCK_BYTES];
};

GzipWriter *gzip_writer_new(void) {
    GzipWriter *gzip = calloc(1, sizeof *gzip);
    if (!gzip)
        return NULL;
    isal_deflate_init(&gzip->stream);
    gzip->stream.gzip_flag = IGZIP_GZIP;
    gzip->stream.level = 1; // pictures are compressed already
    gzip->stream.level_buf = gzip->scratch;
    gzip->stream.level_buf_size = sizeof gzip->scratch;
    return gzip;
}

static bool deflate_block(GzipWriter *gzip, Sink *sink, Error *error) {
    struct isal_zstream *stream = &gzip->stream;
    stream->next_in = gzip->input;
    stream->avail_in = (uint32_t)gzip->filled;
    gzip->filled = 0;
    do {
        stream->next_out = gzip->output;
        stream->avail_out = BLOCK_BYTES;
        if (isal_deflate(stream) != COMP_OK)
            return FAIL(error, "ISA-L cannot compress the archive");
        if (!sink_write(sink, gzip->output, BLOCK_BYTES - stream->avail_out, error))
            return false;
    } while (stream->avail_in > 0 || (stream->end_of_stream && stream->internal_state.state != ZSTATE_END));
    return true;
}

bool gzip_write(GzipWriter *gzip, Span bytes, Sink *sink, Error *error) {
    for (size_t done = 0; done < bytes.size;) {
        size_t size = MIN(bytes.size - done, BLOCK_BYTES - gzip->filled);
        memcpy(gzip->input + gzip->filled, bytes.data + done, size);
        gzip->filled += size;
        done += size;
        if (gzip->filled == BLOCK_BYTES && !deflate_block(gzip, sink, error))
            return false;
    }
    return true;
}

bool gzip_finish(GzipWriter *gzip, Sink *sink, Error *error) {
    gzip->stream.end_of_stream = 1;
    return deflate_block(gzip, sink, error);
}
