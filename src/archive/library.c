#include "archive/library.h"

#include "base/shared.h"

Libarchive libarchive;

static locale_t utf8;

static void find_locale(void) {
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

bool libarchive_need(Error *error) {
#define SLOT(name) FUNCTION_SLOT(libarchive, name)
    static const FunctionSlot slots[] = {LIBARCHIVE_FUNCTIONS(SLOT)};
    static Library library = {.soname = "libarchive.so.13",
                              .package = "libarchive13",
                              .purpose = "an archive",
                              .slots = slots,
                              .count = COUNT_OF(slots),
                              .set_up = find_locale};
    return library_need(&library, error);
}

bool libarchive_use_utf8(bool wanted) {
    uselocale(wanted && utf8 ? utf8 : LC_GLOBAL_LOCALE);
    return utf8;
}

const char *libarchive_cause(struct archive *archive) {
    const char *text = libarchive.archive_error_string(archive);
    return text ? text : "no cause is given";
}
