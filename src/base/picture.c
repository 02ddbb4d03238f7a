#include "base/picture.h"

bool picture_place(Picture *picture, Buffer *storage, Error *error) {
    size_t size;
    picture->stride = picture_row_bytes(picture);
    if (__builtin_mul_overflow(picture->stride, picture->height, &size))
        return FAIL_MEMORY(error);
    bool grows = size > storage->capacity;
    if (!buffer_reserve(storage, size, error))
        return false;
    // Faulting a large picture in by 4 KB pages takes longer than converting it.
    if (grows)
        ask_for_huge_pages(storage->data, size);
    picture->data = storage->data;
    return true;
}

void picture_copy(const Picture *from, const Picture *to) {
    for (uint32_t y = 0; y < from->height; y++)
        memcpy(picture_row(to, y), picture_row(from, y), picture_row_bytes(from));
}
