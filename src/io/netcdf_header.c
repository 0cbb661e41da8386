/* The layout is that of Unidata's "NetCDF Classic Format Specification". Sizes are doubles, which are exact
 * for any real file and cannot wrap. */
#include "io/netcdf_header.h"

#include <math.h>

enum {
    MAX_DIMENSIONS = 256,
    MAX_ITEMS = 4096, /* variables, or attributes of one owner */
    MAX_RANK = 32,
    MAX_NAME = 256
};

typedef struct Header {
    Span rest;
    size_t count_size, offset_size;
    int damaged;
    int dimension_count;
    double dimension[MAX_DIMENSIONS];
    double data_end;                /* of the variables without records */
    double record_end, record_size; /* the end of the first record */
    int record_variables;
    double last_unpadded;
} Header;

static Span take_bytes(Header *header, double size)
{
    header->damaged |= size > (double)header->rest.size;
    const Span bytes = span_slice(header->rest, 0, header->damaged ? 0 : (size_t)size);
    header->rest = span_slice(header->rest, bytes.size, header->rest.size);
    return bytes;
}

/* 0 once the header is known to be damaged, which ends every loop. */
static double take_number(Header *header, size_t size, double most)
{
    const Span bytes = take_bytes(header, (double)size);
    double value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = 256 * value + (unsigned char)bytes.text[i];
    header->damaged |= value > most;
    return header->damaged ? 0 : value;
}

static double padded(double size)
{
    return 4 * ceil(size / 4);
}

static void skip_name(Header *header)
{
    (void)take_bytes(header, padded(take_number(header, header->count_size, MAX_NAME)));
}

static int take_list_length(Header *header, int most)
{
    (void)take_bytes(header, 4); /* the list's tag */
    return (int)take_number(header, header->count_size, most);
}

static double take_type_size(Header *header)
{
    static const double size[] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const int type = (int)take_number(header, 4, header->count_size == 8 ? 11 : 6);
    header->damaged |= type == 0;
    return size[type];
}

static void skip_attributes(Header *header)
{
    for (int left = take_list_length(header, MAX_ITEMS); left > 0 && !header->damaged; left--) {
        skip_name(header);
        const double size = take_type_size(header);
        (void)take_bytes(header, padded(size * take_number(header, header->count_size, INFINITY)));
    }
}

static void take_variable(Header *header)
{
    skip_name(header);
    const int rank = (int)take_number(header, header->count_size, MAX_RANK);
    int has_records = 0;
    double size = 1;
    for (int d = 0; d < rank; d++) {
        const int id = (int)take_number(header, header->count_size, header->dimension_count - 1);
        if (d == 0 && header->dimension[id] == 0)
            has_records = 1;
        else
            size *= header->dimension[id];
    }
    skip_attributes(header);
    size *= take_type_size(header);
    header->damaged |= !(size > 0 && size < 0x1p50);
    (void)take_bytes(header, (double)header->count_size); /* the size again */
    const double end = take_number(header, header->offset_size, 0x1p50) + size;
    if (has_records) {
        header->record_end = fmax(header->record_end, end);
        header->record_size += padded(size);
        header->record_variables++;
        header->last_unpadded = size;
    } else {
        header->data_end = fmax(header->data_end, end);
    }
}

bw_status netcdf_header_check(Span content, size_t file_size, size_t *header_size, Error *error)
{
    const char version = content.text[3];
    Header header = {.rest = span_slice(content, 4, content.size),
                     .count_size = version == 5 ? 8 : 4,
                     .offset_size = version == 1 ? 4 : 8};
    const double records = take_number(&header, header.count_size, 0x1p40);
    header.dimension_count = take_list_length(&header, MAX_DIMENSIONS);
    for (int d = 0; d < header.dimension_count; d++) {
        skip_name(&header);
        header.dimension[d] = take_number(&header, header.count_size, 0x1p40);
    }
    skip_attributes(&header);
    for (int left = take_list_length(&header, MAX_ITEMS); left > 0 && !header.damaged; left--)
        take_variable(&header);
    *header_size = content.size - header.rest.size;
    if (header.damaged)
        return FAIL(error, BW_ERROR_INPUT, "the NetCDF header is truncated or damaged at byte %zu",
                    *header_size);

    const double stride = header.record_variables == 1 ? header.last_unpadded : header.record_size;
    const double needed = fmax(header.data_end, records > 0 ? header.record_end + (records - 1) * stride : 0);
    if (needed > (double)file_size)
        return FAIL(error, BW_ERROR_INPUT,
                    "the file is truncated: it has %zu bytes, and its NetCDF header describes %.0f",
                    file_size, needed);
    return BW_OK;
}
