// Tells an archive by its first bytes. This needs no library.
#pragma once

#include "io/source.h"

typedef enum { ARCHIVE_NONE, ARCHIVE_TAR, ARCHIVE_TAR_GZ, ARCHIVE_ZIP } ArchiveKind;

// An empty tar is nothing but zeros, as a lost picture is. It counts only if `may_be_empty`.
bool archive_sniff(Source *source, bool may_be_empty, ArchiveKind *kind, Error *error);

// Fails if `output` is named like a picture, or like another kind of archive.
bool archive_check_output_name(ArchiveKind kind, const char *output, Error *error);
