// One aim runs through these rules: a command that is run again creates no new names. In place, the second
// run finds the first one's results among its inputs, as occupants. It must come to the same names even so.
#include "files/rivals.h"

#include "files/path.h"

static size_t count_optional(Rivals rivals) {
    size_t count = 0;
    for (size_t k = 0; k < rivals.count; k++)
        count += rivals.items[k]->optional;
    return count;
}

static Rivals without(Rivals rivals, const PlanItem *item) {
    for (size_t k = 0; k < rivals.count; k++) {
        if (rivals.items[k] == item) {
            rivals.items[k] = rivals.items[--rivals.count];
            break;
        }
    }
    return rivals;
}

// A run that resumes, or is one shard of several, cannot tell a gray occupant from a result of its own, so it
// gives the long names that it would have given without. A run that makes the occupant gray must do the same.
static bool names_ignore_occupant(Rivals rivals, const PlanRules *rules) {
    bool becomes_gray =
        rules->in_place && !rivals.occupant->optional && count_optional(rivals) == rivals.count - 1;
    return (rules->resumes || rules->shards > 1) && (rivals.occupant_is_gray || becomes_gray);
}

// The input whose extension needs no change comes first, and then the order of the table of extensions.
static bool has_better_claim(const char *extension, const char *rival, const char *wanted) {
    if (strcmp(extension, wanted) == 0 || strcmp(rival, wanted) == 0)
        return strcmp(rival, wanted) != 0;
    size_t rank = extension_rank(extension), rival_rank = extension_rank(rival);
    return rank != rival_rank ? rank < rival_rank : strcmp(extension, rival) < 0;
}

void rivals_share_out_names(Rivals rivals, const PlanRules *rules) {
    // An occupant has the short name already, and the second round says what becomes of the others.
    if (rivals.occupant && !names_ignore_occupant(rivals, rules))
        return;
    rivals = without(rivals, rivals.occupant);
    const char *wanted = path_extension(rivals.items[0]->output);
    const char *best = path_extension(rivals.items[0]->input);
    bool differ = false;
    for (size_t k = 1; k < rivals.count; k++) {
        const char *extension = path_extension(rivals.items[k]->input);
        differ |= strcmp(extension, best) != 0;
        if (has_better_claim(extension, best, wanted))
            best = extension;
    }
    for (size_t k = 0; k < rivals.count && differ; k++) {
        rivals.items[k]->contested = true;
        rivals.items[k]->long_name = strcmp(path_extension(rivals.items[k]->input), best) != 0;
    }
}

typedef enum { THE_OPTIONAL, THE_LONG_NAMED } Yielders;

// Returns those that are left.
static Rivals turn_away(Rivals rivals, Yielders who, Fate fate) {
    size_t kept = 0;
    for (size_t k = 0; k < rivals.count; k++) {
        PlanItem *item = rivals.items[k];
        if (who == THE_OPTIONAL ? item->optional : item->long_name)
            item->fate = fate;
        else
            rivals.items[kept++] = item;
    }
    rivals.count = kept;
    return rivals;
}

void rivals_settle(Rivals rivals, const PlanRules *rules) {
    // 1. A run that resumes takes a gray occupant for the others' result. Any other occupant is an original,
    //    which what a walk merely came across must not replace.
    if (rivals.occupant && rivals.occupant_is_gray && rules->resumes) {
        rivals.occupant->fate = FATE_RESULT;
        rivals = without(rivals, rivals.occupant);
        for (size_t k = 0; k < rivals.count; k++)
            rivals.items[k]->output_is_input = true;
    } else if (rivals.occupant) {
        rivals = turn_away(rivals, THE_OPTIONAL, FATE_OUTPUT_IS_INPUT);
    }
    // 2. Among the inputs, a long name yields to a short one. The next run may give no long name, and would
    //    then let the other input create this one.
    if (rivals.count > 1 && rivals.among_inputs && !rivals.occupant)
        rivals = turn_away(rivals, THE_LONG_NAMED, FATE_OUTPUT_TAKEN);
    // 3. The optional ones yield, if that leaves no clash.
    if (rivals.count > 1 && rivals.count - count_optional(rivals) <= 1)
        rivals = turn_away(rivals, THE_OPTIONAL, FATE_OUTPUT_TAKEN);
    // 4. Any that still meet all fail, since to pick one would be a guess.
    for (size_t k = 0; k < rivals.count && rivals.count > 1; k++)
        rivals.items[k]->fate = FATE_SHARED_OUTPUT;
}
