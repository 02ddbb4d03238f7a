#include "cli/advice.h"

#include <assert.h>

const char *advice_text(Advice advice) {
    static const char *const texts[ADVICE_COUNT] = {
        [ADVICE_NONE] = "",
        [ADVICE_FORCE] = "; use -f to replace it",
        [ADVICE_FORCE_IN_PLACE] = "; to convert in place, name the file and use -f",
        [ADVICE_CONVERT_FOLDER] = "; convert folders with -o DIR",
        [ADVICE_NUL_SEPARATED] = "; use -0 if they separate paths, or save it as UTF-8 if it is UTF-16",
        [ADVICE_RAISE_PIXEL_LIMIT] = "; raise it with --max-pixels",
        [ADVICE_FORMAT_WITH_FRAMES] = ", which only TIFF and PGM can hold; use --format tiff or --format pgm",
        [ADVICE_DEFAULT_CODEC] = "; leave out --codec stb",
        [ADVICE_STB_SIZE_LIMIT] = ", which decodes interlaced PNG, BMP and --codec stb up to 1 GB",
        [ADVICE_LIST_DEVICES] = ", and --devices lists them",
        [ADVICE_TO_SRGB] = "; --to-srgb applies the profile",
        [ADVICE_USE_CPU] = "; run again with --backend cpu",
        [ADVICE_NOT_STRICT] = " (an error under --strict)",
        [ADVICE_WRITE_TO_STDOUT] = "; write to stdout instead: cugray INPUT - >OUTPUT",
    };
    assert(texts[advice]);
    return texts[advice];
}
