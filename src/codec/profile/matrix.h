// 16-bit RGB to sRGB for a profile of three curves and a matrix, as exact as LittleCMS's floating point and
// many times as fast. With such a profile the light of a pixel is the sum of its channels' light, so
// LittleCMS needs to convert only three ramps.
#pragma once

#include "base/shared.h"

#include <lcms2.h>

typedef struct MatrixTables MatrixTables;

// Whether LittleCMS takes curves and a matrix from this RGB profile, and no table.
bool is_matrix_profile(cmsHPROFILE icc);
// NULL if LittleCMS fails. Release it with free.
MatrixTables *matrix_tables_new(cmsHPROFILE icc);
// Pixels are three big-endian samples.
void matrix_convert(const MatrixTables *tables, const uint8_t *from, uint8_t *to, size_t count);
