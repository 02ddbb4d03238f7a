// Each fuzzer is one check that a whole input passes or fails.
#pragma once

#include "support/jpeg_files.h"
#include "support/png_files.h"
#include "support/routes.h"

enum { FUZZ_MAX_PIXELS = 1 << 16 };

bool check_input(Span input);
