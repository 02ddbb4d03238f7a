#include "files/overwrite.h"

#include "files/content.h"

#include <unistd.h>

// Fails if the file may be somebody's original.
static bool check_expendable(const OverwriteRules *rules, const char *path, const struct stat *old, Role role,
                             Error *error) {
    if (overwrite_is_input(rules, old))
        return FAIL_ADVISING(error, ADVICE_FORCE, "is the input itself");
    if (role == ROLE_RESULT && old->st_size > 0)
        return FAIL_ADVISING(error, ADVICE_FORCE, "is an input of this run, and may be an original");
    Content content = content_of(path);
    if (content.is == CONTENT_UNREADABLE)
        return FAIL_ADVISING(error, ADVICE_FORCE, "cannot be read, and may be an original");
    if (content.is == CONTENT_COLOUR)
        return FAIL_ADVISING(error, ADVICE_FORCE, "is a colour picture, probably an original");
    if (content.is == CONTENT_OTHER_FORMAT)
        return FAIL_ADVISING(error, ADVICE_FORCE, "is a picture in another format (%s), probably an original",
                             content.format);
    return access(path, W_OK) == 0 || FAIL_ADVISING(error, ADVICE_FORCE, "is write-protected");
}

bool overwrite_check_file(const OverwriteRules *rules, const char *path, const struct stat *old,
                          bool *precious, Error *error) {
    Role role = rules->protected_files
                    ? protected_files_role(rules->protected_files, path, old, rules->input_path)
                    : ROLE_NONE;
    if (rules->spares_originals && overwrite_is_input(rules, old))
        return FAIL_REFUSED(error, ADVICE_FORCE_IN_PLACE, "it is its own output");
    if (rules->spares_originals && role == ROLE_INPUT)
        return FAIL_REFUSED(error, ADVICE_NONE, "is an input of this run, and is not replaced");
    // Force lets a file replace itself with its gray. It does not let it destroy one that has yet to be read.
    if (role >= ROLE_INPUT && !overwrite_is_input(rules, old))
        return FAIL(error, "is another input or output of this run, and is not replaced");
    Error reason;
    *precious = !check_expendable(rules, path, old, role, &reason);
    if (!*precious || (rules->force && (!rules->spares_originals || role == ROLE_RESULT)))
        return true;
    if (rules->spares_originals)
        return FAIL_REFUSED(error, ADVICE_NONE, "%s", reason.message);
    *error = reason;
    return false;
}

bool overwrite_check_stream(const OverwriteRules *rules, int fd, Error *error) {
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && overwrite_is_input(rules, &status))
        return FAIL_ADVISING(error, ADVICE_FORCE_IN_PLACE, "the stream leads to the input itself");
    return true;
}
