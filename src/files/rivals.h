// The naming rules, for inputs of a batch that would have the same output. They are pure: they look at no
// file, and only set the items' flags and fates. clashes.c finds such inputs, and the facts that the rules
// ask for.
//
// They come in two rounds, since a long name can meet a further input's output. With PNG outputs:
//
//   inputs               the outputs go elsewhere       the outputs go beside the inputs
//   a.png, a.gif         a.png, a.gif.png               a.png occupies the name, so a.gif is passed over
//   a.gif, a.bmp         a.png, a.bmp.png               the same
//   x/a.png, y/a.png     both fail: no extension tells them apart
#pragma once

#include "files/plan.h"

typedef struct {
    PlanItem **items; // two or more different files; the rules may reorder them
    size_t count;
    PlanItem *occupant;    // the item whose input is that output itself, or NULL
    bool occupant_is_gray; // or empty, as a power cut leaves a result
    bool among_inputs;     // one has a long name, in the folder where its input lies
} Rivals;

// Round one. Of names that differ in their extension, the best keeps the output, and the others are marked
// for a `long_name`.
void rivals_share_out_names(Rivals rivals, const PlanRules *rules);

// Round two, for those that meet even after the long names have been given: leaves at most one to be
// converted.
void rivals_settle(Rivals rivals, const PlanRules *rules);
