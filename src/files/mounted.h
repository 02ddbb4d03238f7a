// A file that is itself a mount point, as `docker -v` makes them. It cannot be replaced, only overwritten.
#pragma once

#include <stdbool.h>

bool is_mount_point(const char *path, const char *folder);

// Copies all of the file `fd` over the one at `path`. A full disk does not leave it half done, and the caller
// holds signals off. Sets errno on failure.
bool mounted_overwrite(const char *path, int fd);
