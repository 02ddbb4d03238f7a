// Maker notes have no common structure, but the previews in them are JPEG streams, which can be recognised.
#pragma once

#include "base/shared.h"

// Overwrites each JPEG stream among untrusted bytes with zeros. Takes time in proportion to `size`.
void erase_previews(uint8_t *bytes, size_t size);
