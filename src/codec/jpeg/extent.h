// Where a JPEG ends, and what follows it.
#pragma once

#include "base/error.h"
#include "io/source.h"

// Views the source's first picture, up to its end marker, and warns if another one is joined on. A pipe is
// read only a little further, since it may never end.
bool jpeg_view_first(Source *source, Span *file, Warnings *warnings, Error *error);
