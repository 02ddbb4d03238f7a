#include "archive/writer.h"

#include <assert.h>
#include <stdlib.h>

enum { GATHERED_BYTES = 256 << 10, DIRECT_BYTES = 64 << 10, TAR_RECORD = 10240 };

static bool send(ArchiveWriter *writer, Span bytes, Error *error) {
    return writer->gzip ? gzip_write(writer->gzip, bytes, writer->sink, error)
                        : sink_write(writer->sink, bytes.data, bytes.size, error);
}

bool archive_writer_flush(ArchiveWriter *writer, Error *error) {
    Span pending = buffer_span(&writer->pending);
    writer->pending.size = 0;
    return send(writer, pending, error);
}

static bool put(ArchiveWriter *writer, Span bytes, Error *error) {
    bool is_direct = bytes.size >= DIRECT_BYTES;
    writer->size += bytes.size;
    if (is_direct && writer->parcel && bytes.data == writer->body.data) {
        *writer->parcel = (Parcel){.head = writer->pending, .body = bytes};
        writer->pending = (Buffer){0};
        return parcel_set_aside(&writer->parcels, writer->parcel, error);
    }
    if ((is_direct || writer->pending.size + bytes.size > GATHERED_BYTES) &&
        !archive_writer_flush(writer, error))
        return false;
    return is_direct ? send(writer, bytes, error)
                     : buffer_append(&writer->pending, bytes.data, bytes.size, error);
}

static la_ssize_t on_write(struct archive *archive, void *context, const void *bytes, size_t size) {
    (void)archive;
    ArchiveWriter *writer = context;
    if (writer->failure.status == STATUS_OK)
        (void)put(writer, (Span){bytes, size}, &writer->failure);
    // libarchive leaks if its callback fails.
    return (la_ssize_t)size;
}

// A warning says that a name is not UTF-8, and was kept as it is.
static bool check(const ArchiveWriter *writer, la_ssize_t result, Error *error) {
    if (writer->failure.status != STATUS_OK) {
        *error = writer->failure;
        return false;
    }
    return result >= ARCHIVE_WARN ||
           FAIL(error, "cannot write the archive: %s", libarchive_cause(writer->archive));
}

bool archive_writer_open(ArchiveWriter *writer, Error *error) {
    struct archive *archive = writer->archive = libarchive.archive_write_new();
    if (!archive || (writer->kind == ARCHIVE_TAR_GZ && !(writer->gzip = gzip_writer_new())))
        return FAIL_MEMORY(error);
    // pax is plain ustar for each member that ustar can describe.
    if (!check(writer,
               writer->kind == ARCHIVE_ZIP ? libarchive.archive_write_set_format_zip(archive)
                                           : libarchive.archive_write_set_format_pax(archive),
               error))
        return false;
    // GNU tar complains of the other way to spell extended attributes.
    if (writer->kind != ARCHIVE_ZIP)
        libarchive.archive_write_set_format_option(archive, "pax", "xattrheader", "SCHILY");
    if (writer->kind == ARCHIVE_TAR)
        parcel_file_open(&writer->parcels, writer->sink);
    libarchive.archive_write_set_bytes_per_block(archive, 0);
    return check(writer, libarchive.archive_write_open(archive, writer, NULL, on_write, NULL), error);
}

bool archive_writer_begin(ArchiveWriter *writer, struct archive_entry *entry, bool packs, Error *error) {
    struct archive *archive = writer->archive;
    // Writing normalises nothing. In this locale a name is declared to be UTF-8, which that of an old zip may
    // not be.
    const char *name = libarchive.archive_entry_pathname(entry);
    libarchive_use_utf8(true);
    if (writer->kind == ARCHIVE_ZIP) {
        libarchive_use_utf8(mbstowcs(NULL, name, 0) != (size_t)-1);
        if (packs)
            libarchive.archive_write_zip_set_compression_deflate(archive);
        else
            libarchive.archive_write_zip_set_compression_store(archive);
    }
    int result = libarchive.archive_write_header(archive, entry);
    libarchive_use_utf8(false);
    return check(writer, result, error);
}

bool archive_writer_add(ArchiveWriter *writer, Span bytes, Parcel *parcel, Error *error) {
    enum { MOST = 1 << 30 }; // libarchive takes no more than an int can count
    writer->parcel = writer->parcels.mapping ? parcel : NULL;
    writer->body = bytes;
    for (size_t done = 0; done < bytes.size; done += MOST) {
        size_t size = MIN(bytes.size - done, MOST);
        la_ssize_t count = libarchive.archive_write_data(writer->archive, bytes.data + done, size);
        if (!check(writer, count < 0 ? ARCHIVE_FATAL : ARCHIVE_OK, error))
            return false;
    }
    writer->parcel = NULL;
    return true;
}

// A zip ends with the size of its comment, which libarchive leaves at 0.
static bool add_comment(ArchiveWriter *writer, Span comment, Error *error) {
    Buffer *pending = &writer->pending;
    assert(pending->size >= 2 && comment.size <= UINT16_MAX);
    pending->data[pending->size - 2] = (uint8_t)comment.size;
    pending->data[pending->size - 1] = (uint8_t)(comment.size >> 8);
    return put(writer, comment, error);
}

// As every tar does. `tar --delete` damages an archive that does not end with a whole record.
static bool fill_record(ArchiveWriter *writer, Error *error) {
    static const uint8_t zeros[TAR_RECORD];
    return put(writer, (Span){zeros, (TAR_RECORD - writer->size % TAR_RECORD) % TAR_RECORD}, error);
}

bool archive_writer_finish(ArchiveWriter *writer, Span comment, Error *error) {
    return check(writer, libarchive.archive_write_close(writer->archive), error) &&
           (writer->kind == ARCHIVE_ZIP ? add_comment(writer, comment, error) : fill_record(writer, error)) &&
           archive_writer_flush(writer, error) &&
           (!writer->gzip || gzip_finish(writer->gzip, writer->sink, error)) &&
           parcel_file_finish(&writer->parcels, error);
}

void archive_writer_close(ArchiveWriter *writer) {
    writer->failure.status = STATUS_FILE; // freeing would write the end marker
    if (writer->archive)
        libarchive.archive_write_free(writer->archive);
    parcel_file_close(&writer->parcels);
    free(writer->gzip);
    buffer_free(&writer->pending);
}
