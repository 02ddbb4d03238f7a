// One aim runs through these rules: a command that is run again creates no new names. In place, the second
// run finds the first one's results among its inputs, as occupants. It must come to the same names even so.
#include "files/rivals.h"

#include "files/names.h"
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

static bool has_better_claim(const char *extension, const char *rival, const char *wanted) {
    if (strcmp(extension, wanted) == 0 || strcmp(rival, wanted) == 0)
        return strcmp(rival, wanted) != 0;
    size_t rank = extension_rank(extension), rival_rank = extension_rank(rival);
    return rank != rival_rank ? rank < rival_rank : strcmp(extension, rival) < 0;
}

void rivals_share_out_names(Rivals rivals, const PlanRules *rules) {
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

static bool is_optional(const PlanItem *item) {
    return item->optional;
}

static bool has_long_name(const PlanItem *item) {
    return item->long_name;
}

// Returns those that are left.
static Rivals turn_away(Rivals rivals, bool (*yields)(const PlanItem *), Fate fate) {
    size_t kept = 0;
    for (size_t k = 0; k < rivals.count; k++) {
        if (yields(rivals.items[k]))
            rivals.items[k]->fate = fate;
        else
            rivals.items[kept++] = rivals.items[k];
    }
    rivals.count = kept;
    return rivals;
}

void rivals_settle(Rivals rivals, const PlanRules *rules) {
    if (rivals.occupant && rivals.occupant_is_gray && rules->resumes) {
        rivals.occupant->fate = FATE_RESULT;
        rivals = without(rivals, rivals.occupant);
        for (size_t k = 0; k < rivals.count; k++)
            rivals.items[k]->output_is_input = true;
    } else if (rivals.occupant) {
        rivals = turn_away(rivals, is_optional, FATE_OUTPUT_IS_INPUT);
    }
    // The next run may give no long name, and would then let the other input create this one.
    if (rivals.count > 1 && rivals.among_inputs && !rivals.occupant)
        rivals = turn_away(rivals, has_long_name, FATE_OUTPUT_TAKEN);
    if (rivals.count > 1 && rivals.count - count_optional(rivals) <= 1)
        rivals = turn_away(rivals, is_optional, FATE_OUTPUT_TAKEN);
    for (size_t k = 0; k < rivals.count && rivals.count > 1; k++)
        rivals.items[k]->fate = FATE_SHARED_OUTPUT;
}
