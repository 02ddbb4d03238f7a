#include "archive/reader.h"

#include <stdio.h>
#include <stdlib.h>

enum { MIN_READ = 2 << 10, MAX_READ = 256 << 10, TAR_END_BYTES = 1024 };

// The input, as libarchive asks for it.

static bool read_plain(ArchiveReader *reader, Span *block, Error *error) {
    Source *source = reader->source;
    if (reader->kind != ARCHIVE_ZIP)
        source_release(source, reader->offset);
    reader->read_ahead = MIN(MAX(2 * reader->read_ahead, MIN_READ), MAX_READ);
    if (!source_view(source, reader->offset, source->seekable ? reader->read_ahead : 1, block, error))
        return false;
    reader->offset += block->size;
    return true;
}

static bool read_block(ArchiveReader *reader, Span *block, Error *error) {
    if (reader->gzip ? !gzip_read(reader->gzip, reader->source, &reader->offset, block, error)
                     : !read_plain(reader, block, error))
        return false;
    size_t end = block->size;
    while (end > 0 && block->data[end - 1] == 0)
        end--;
    if (end > 0)
        reader->nonzero_end = reader->tar_bytes + end;
    reader->tar_bytes += block->size;
    return true;
}

static la_ssize_t on_read(struct archive *archive, void *context, const void **bytes) {
    (void)archive;
    ArchiveReader *reader = context;
    Span block;
    if (!read_block(reader, &block, &reader->failure))
        return ARCHIVE_FATAL;
    reader->has_run_dry = block.size == 0;
    *bytes = block.data;
    return (la_ssize_t)block.size;
}

// Never past the end, so that libarchive finds out if the file is cut short.
static la_int64_t on_skip(struct archive *archive, void *context, la_int64_t wanted) {
    (void)archive;
    ArchiveReader *reader = context;
    uint64_t size = source_known_size(reader->source);
    uint64_t skipped = MIN((uint64_t)wanted, size - MIN(reader->offset, size));
    reader->offset += skipped;
    reader->tar_bytes += skipped;
    reader->read_ahead = 0;
    return (la_int64_t)skipped;
}

static la_int64_t on_seek(struct archive *archive, void *context, la_int64_t distance, int whence) {
    (void)archive;
    ArchiveReader *reader = context;
    uint64_t size = reader->zip_size;
    uint64_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? reader->offset : size;
    if (from + (uint64_t)distance > size)
        return ARCHIVE_FATAL;
    reader->offset = from + (uint64_t)distance;
    reader->read_ahead = 0;
    return (la_int64_t)reader->offset;
}

static bool fail_as_told(const ArchiveReader *reader, Error *error) {
    const char *cause = libarchive_cause(reader->archive);
    if (reader->failure.status != STATUS_OK)
        *error = reader->failure;
    else if (strcasestr(cause, "truncated") || (reader->has_run_dry && reader->kind != ARCHIVE_ZIP))
        return FAIL_CUT_SHORT(error);
    else if (strcasestr(cause, "unsupported"))
        return FAIL(error, "the archive cannot be read: %s", cause);
    else
        return FAIL(error, "the archive is damaged: %.*s", (int)strcspn(cause, "\n"), cause);
    return false;
}

// Opening.

// Where the end record `at` says that it lies. With zip64, two records of fixed size come before it.
static uint64_t stated_place(Span tail, size_t at) {
    enum { DIRECTORY_AT = 12, LOCATOR_BYTES = 20, ZIP64_RECORD_AT = 8, ZIP64_RECORD_BYTES = 56 };
    if (at >= LOCATOR_BYTES && span_has(tail, at - LOCATOR_BYTES, "PK\6\7", 4))
        return load_le64(tail.data + at - LOCATOR_BYTES + ZIP64_RECORD_AT) + ZIP64_RECORD_BYTES +
               LOCATOR_BYTES;
    uint64_t size_and_offset = load_le64(tail.data + at + DIRECTORY_AT);
    return (size_and_offset & UINT32_MAX) + (size_and_offset >> 32);
}

// A zip's modes are in the directory at its end, so one from a pipe is held whole. The record after that has
// two things that libarchive does not give: the count of members, and the comment, in which comics keep their
// credits.
static bool read_zip_end(ArchiveReader *reader, Error *error) {
    enum { COUNT_AT = 10, COMMENT_SIZE_AT = 20, RECORD_BYTES = 22 };
    enum { SEARCHED = 65 << 10 }; // the longest comment, and the records before it
    Source *source = reader->source;
    Span tail;
    if (!source->seekable && !source_view_all(source, &tail, error))
        return false;
    uint64_t size = source_known_size(source);
    if (!source_view(source, size - MIN(size, SEARCHED), SEARCHED, &tail, error))
        return false;
    for (size_t end = tail.size; end >= RECORD_BYTES; end--) {
        const uint8_t *record = tail.data + end - RECORD_BYTES;
        size_t comment_size = (size_t)(record[COMMENT_SIZE_AT] | record[COMMENT_SIZE_AT + 1] << 8);
        if (memcmp(record, "PK\5\6", 4) == 0 && comment_size <= tail.size - end) {
            reader->zip_unlisted = (uint32_t)(record[COUNT_AT] | record[COUNT_AT + 1] << 8);
            reader->zip_is_counted = reader->zip_unlisted != UINT16_MAX; // which stands for more
            reader->zip_size = size - (tail.size - end);
            // libarchive would read the zip that this record ends, and leave out all before that.
            if (stated_place(tail, end - RECORD_BYTES) != reader->zip_size - RECORD_BYTES)
                return FAIL(error, "the archive is damaged or cut short, or two are joined: its directory is "
                                   "not where it says");
            reader->is_empty = reader->zip_size == RECORD_BYTES && reader->zip_unlisted == 0;
            return buffer_append(&reader->comment, record + RECORD_BYTES, comment_size, error);
        }
    }
    return FAIL(error, "the file is cut short (truncated): the zip lacks its directory");
}

bool archive_reader_open(ArchiveReader *reader, Error *error) {
    bool is_zip = reader->kind == ARCHIVE_ZIP;
    if (!libarchive_need(error) || (is_zip && !read_zip_end(reader, error)))
        return false;
    if (reader->is_empty)
        return true;
    struct archive *archive = reader->archive = libarchive.archive_read_new();
    if (!archive || (reader->kind == ARCHIVE_TAR_GZ && !(reader->gzip = gzip_reader_new())))
        return FAIL_MEMORY(error);
    if (is_zip) {
        libarchive.archive_read_support_format_zip_seekable(archive);
        libarchive.archive_read_set_seek_callback(archive, on_seek);
    } else {
        libarchive.archive_read_support_format_tar(archive);
    }
    bool can_skip = is_zip || (!reader->gzip && reader->source->seekable);
    if (libarchive.archive_read_open2(archive, reader, NULL, on_read, can_skip ? on_skip : NULL, NULL) ==
        ARCHIVE_OK)
        return true;
    if (reader->gzip && reader->failure.status == STATUS_OK)
        return FAIL(error, "this gzip file holds no tar; for one picture, use: zcat INPUT | cugray - OUTPUT");
    return fail_as_told(reader, error);
}

void archive_reader_close(ArchiveReader *reader) {
    if (reader->archive)
        libarchive.archive_read_free(reader->archive);
    free(reader->gzip);
    buffer_free(&reader->comment);
}

// Members.

// libarchive takes any header of zeros for the end, a lost disk block too, and stops short of gzip's trailer.
static bool check_tar_end(ArchiveReader *reader, Error *error) {
    uint64_t end = (uint64_t)libarchive.archive_read_header_position(reader->archive);
    for (Span block = {.size = 1}; block.size > 0 && reader->nonzero_end <= end;)
        if (!read_block(reader, &block, error))
            return false;
    if (reader->nonzero_end > end)
        return FAIL(error,
                    "the archive is damaged, or two are joined: there is data after its end, at byte %llu",
                    (unsigned long long)end);
    reader->lacks_end = reader->tar_bytes < end + TAR_END_BYTES;
    return true;
}

static bool check_end(ArchiveReader *reader, Error *error) {
    if (reader->kind != ARCHIVE_ZIP)
        return check_tar_end(reader, error);
    // Old writers let the count wrap round.
    return !reader->zip_is_counted || (uint16_t)reader->zip_unlisted == 0 ||
           FAIL(error, "the archive is damaged: its directory does not list as many members as it says");
}

static bool check_entry(struct archive_entry *entry, const char *name, bool has_utf8, Error *error) {
    if (!name && !has_utf8)
        return FAIL(error, "a zip with names in UTF-8 needs the locale C.UTF-8, which this system lacks");
    if (!name)
        return FAIL(error, "the archive is damaged: a member's name is not the UTF-8 that it claims to be");
    if (libarchive.archive_entry_is_encrypted(entry))
        return FAIL(error, "the archive is encrypted, which is not supported; decrypt it first");
    return libarchive.archive_entry_size(entry) >= 0 ||
           FAIL(error, "the archive is damaged: a member has an impossible size");
}

bool archive_reader_next(ArchiveReader *reader, struct archive_entry *entry, bool *has_ended, Error *error) {
    if ((*has_ended = reader->is_empty))
        return true;
    // In C, libarchive leaves a tar's names as they are, which it would normalise in UTF-8. But it gives none
    // of a zip's UTF-8 names.
    bool has_utf8 = libarchive_use_utf8(reader->kind == ARCHIVE_ZIP);
    int result = libarchive.archive_read_next_header2(reader->archive, entry);
    // A name that it has mended is held in wide characters, until it is first asked for.
    const char *name = libarchive.archive_entry_pathname(entry);
    libarchive_use_utf8(false);
    if ((*has_ended = result == ARCHIVE_EOF))
        return check_end(reader, error);
    bool is_about_locale = result == ARCHIVE_WARN && strstr(libarchive_cause(reader->archive), "converted");
    if (result != ARCHIVE_OK && !is_about_locale)
        return fail_as_told(reader, error);
    reader->zip_unlisted--;
    reader->unread = (uint64_t)libarchive.archive_entry_size(entry);
    return check_entry(entry, name, has_utf8, error);
}

bool archive_reader_read(ArchiveReader *reader, size_t most, Buffer *into, Error *error) {
    enum { TRUSTED_BYTES = 64 << 20 }; // memory is taken as the bytes come, whatever the header says
    for (size_t left = MIN(most, reader->unread); left > 0;) {
        size_t piece = MIN(left, TRUSTED_BYTES);
        if (!buffer_reserve(into, into->size + piece, error))
            return false;
        la_ssize_t count = libarchive.archive_read_data(reader->archive, into->data + into->size, piece);
        if (count == 0) // as it also says once before the hole in which a sparse member ends
            count = libarchive.archive_read_data(reader->archive, into->data + into->size, piece);
        if (count < 0)
            return fail_as_told(reader, error);
        if (count == 0)
            return FAIL(error, "the archive is damaged: a member is smaller than its stated size");
        into->size += (size_t)count;
        left -= (size_t)count;
        reader->unread -= (size_t)count;
    }
    uint8_t surplus;
    la_ssize_t count = reader->unread == 0 ? libarchive.archive_read_data(reader->archive, &surplus, 1) : 0;
    if (count < 0)
        return fail_as_told(reader, error);
    return count == 0 || FAIL(error, "the archive is damaged: a member inflates past its stated size");
}

bool archive_reader_lend(ArchiveReader *reader, struct archive_entry *entry, Source *member) {
    const Source *whole = reader->source;
    if (reader->kind != ARCHIVE_TAR || !whole->seekable || libarchive.archive_entry_sparse_count(entry) > 0)
        return false;
    uint64_t start = (uint64_t)libarchive.archive_filter_bytes(reader->archive, 0);
    if (reader->unread == 0 || start + reader->unread > whole->size)
        return false;
    *member = (Source){.fd = whole->fd,
                       .seekable = true,
                       .status = whole->status,
                       .origin = whole->origin + start,
                       .size = reader->unread};
    return true;
}

bool archive_reader_is_packed(const ArchiveReader *reader) {
    return reader->kind == ARCHIVE_ZIP &&
           !strstr(libarchive.archive_format_name(reader->archive), "uncompressed");
}

uint64_t archive_reader_position(const ArchiveReader *reader) {
    uint64_t consumed = (uint64_t)libarchive.archive_filter_bytes(reader->archive, 0);
    return MAX(reader->gzip ? reader->offset : consumed + reader->unread, 1);
}
