// The gzip around a tar, by ISA-L. libarchive's own checks no CRC, and stamps the time into what it writes.
#pragma once

#include "io/sink.h"
#include "io/source.h"

typedef struct GzipReader GzipReader;

// These are NULL when memory has run out. Both are freed with free().
GzipReader *gzip_reader_new(void);

// The next inflated bytes, valid until the next call. They are empty only after the last trailer has been
// checked. `*offset` is how far the source has been read.
bool gzip_read(GzipReader *gzip, Source *source, uint64_t *offset, Span *bytes, Error *error);

typedef struct GzipWriter GzipWriter;

GzipWriter *gzip_writer_new(void);

// What is written depends only on the bytes, and not on how they were cut into calls.
bool gzip_write(GzipWriter *gzip, Span bytes, Sink *sink, Error *error);
bool gzip_finish(GzipWriter *gzip, Sink *sink, Error *error);
