#pragma once

#include "convert/conversion.h"

// The reference route. Writes the current frame to the job's open sink, and moves the reader on to the next
// if there is one.
bool reference_convert_frame(Conversion *conversion, bool *has_next, Error *error);
