#include "codec/jpeg/bare.h"

#include "codec/jpeg/bits.h"
#include "codec/jpeg/reader.h"
#include "codec/jpeg/skim.h"

// Older versions upsample differently. mozjpeg, which JPEG_C_PARAM_SUPPORTED gives away, quantises
// differently.
bool jpeg_library_is_matched(void) {
#if LIBJPEG_TURBO_VERSION_NUMBER >= 2001000 && !defined(JPEG_C_PARAM_SUPPORTED)
    return true;
#else
    return false;
#endif
}

static const struct jpeg_decompress_struct *info_of(const Reader *reader) {
    return &((const JpegReader *)reader)->decoder.info;
}

static bool copy_spec(const JHUFF_TBL *table, HuffmanSpec *spec) {
    if (!table)
        return false;
    memcpy(spec->counts, table->bits + 1, sizeof spec->counts);
    memcpy(spec->symbols, table->huffval, sizeof spec->symbols);
    return true;
}

static bool copy_pair(const struct jpeg_decompress_struct *info, uint32_t component, HuffmanSpec pair[2]) {
    return copy_spec(info->dc_huff_tbl_ptrs[info->comp_info[component].dc_tbl_no], &pair[0]) &&
           copy_spec(info->ac_huff_tbl_ptrs[info->comp_info[component].ac_tbl_no], &pair[1]);
}

// Pairs are told apart by content, since some encoders store one table under two numbers.
static bool number_pairs(const struct jpeg_decompress_struct *info, JpegLayout *layout) {
    HuffmanSpec pairs[SCAN_COMPONENTS][2];
    for (uint32_t k = 0, count = 0; k < layout->component_count; k++) {
        if (!copy_pair(info, k, pairs[count]))
            return false;
        uint8_t *pair = &layout->components[k].pair;
        while (memcmp(pairs[*pair], pairs[count], sizeof *pairs) != 0)
            ++*pair;
        count += *pair == count;
    }
    return true;
}

bool jpeg_bare_layout(const Reader *reader, JpegLayout *layout) {
    const struct jpeg_decompress_struct *info = info_of(reader);
    bool is_gray = info->jpeg_color_space == JCS_GRAYSCALE;
    if (!jpeg_library_is_matched() || !scan_is_plain(info) ||
        !(is_gray || info->jpeg_color_space == JCS_YCbCr))
        return false;
    *layout =
        (JpegLayout){.component_count = (uint32_t)info->num_components,
                     .components = {{.across = 1, .down = 1}}, // a lone component's sampling means nothing
                     .restart_interval = info->restart_interval};
    for (int k = 0; !is_gray && k < SCAN_COMPONENTS; k++) {
        JpegComponent *component = &layout->components[k];
        component->across = (uint8_t)info->comp_info[k].h_samp_factor;
        component->down = (uint8_t)info->comp_info[k].v_samp_factor;
        if (layout->components[0].across % component->across != 0 ||
            layout->components[0].down % component->down != 0)
            return false;
    }
    return number_pairs(info, layout);
}

static void copy_tables(const struct jpeg_decompress_struct *info, const JpegLayout *layout, uint8_t *to) {
    JpegTables tables = {0};
    for (uint32_t k = 0; k < layout->component_count; k++) {
        memcpy(tables.steps[k], info->quant_tbl_ptrs[info->comp_info[k].quant_tbl_no]->quantval,
               sizeof tables.steps[k]);
        copy_pair(info, k, tables.pairs[layout->components[k].pair]);
    }
    memcpy(to, &tables, sizeof tables);
}

bool jpeg_bare_scan(const Reader *reader, const JpegLayout *layout, Buffer *bare) {
    const struct jpeg_decompress_struct *info = info_of(reader);
    Span rest = {info->src->next_input_byte, info->src->bytes_in_buffer};
    size_t intervals = jpeg_interval_count(layout, info->image_width, info->image_height);
    size_t data_at = sizeof(JpegTables) + intervals * sizeof(uint32_t);
    Error unused;
    if (intervals > rest.size || !buffer_reserve(bare, data_at + rest.size + SCAN_PADDING, &unused))
        return false;
    copy_tables(info, layout, bare->data);
    bare->size = data_at;
    for (size_t k = 0; k < intervals; k++) {
        if (unstuff_plain_interval(&rest, bare) != (k + 1 < intervals ? MARKER_RST0 + k % 8 : MARKER_EOI))
            return false;
        uint32_t end = (uint32_t)(bare->size - data_at);
        memcpy(bare->data + sizeof(JpegTables) + k * sizeof end, &end, sizeof end);
    }
    return buffer_append(bare, (uint8_t[BARE_SCAN_PADDING]){0}, BARE_SCAN_PADDING, &unused);
}
