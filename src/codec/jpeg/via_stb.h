#pragma once

#include "codec/jpeg/library.h"

// Checks a file whose header `decoder` has read, and appends a tidy copy to `tidy`. Uses the decoder up.
bool jpeg_tidy_for_stb(JpegDecoder *decoder, Buffer *tidy, Warnings *warnings, Error *error);
