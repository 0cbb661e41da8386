#include "io/xz.h"

#include <lzma.h>
#include <stdlib.h>
#include <string.h>

#include "io/input_limits.h"

int xz_recognise(Span content)
{
    static const char MAGIC[] = "\xFD\x37zXZ"; /* with its NUL */
    return content.size >= sizeof MAGIC && memcmp(content.text, MAGIC, sizeof MAGIC) == 0;
}

static bw_status decode(lzma_stream *stream, char **plain, Error *error)
{
    lzma_ret outcome = lzma_stream_decoder(stream, MAX_STREAM_BYTES, LZMA_CONCATENATED);
    for (size_t capacity = 1 << 16; outcome == LZMA_OK; capacity *= stream->avail_out == 0 ? 2 : 1) {
        if (capacity > MAX_STREAM_BYTES)
            return FAIL(error, BW_ERROR_INPUT, "unpacks to over %d MiB; unpack it with xz first",
                        MAX_STREAM_BYTES >> 20);
        char *larger = realloc(*plain, capacity);
        if (!larger)
            return FAIL(error, BW_ERROR_MEMORY, "out of memory for %zu bytes of input", capacity);
        *plain = larger;
        stream->next_out = (uint8_t *)larger + stream->total_out;
        stream->avail_out = capacity - stream->total_out;
        outcome = lzma_code(stream, LZMA_FINISH);
    }
    if (outcome == LZMA_MEM_ERROR)
        return FAIL(error, BW_ERROR_MEMORY, "out of memory while unpacking it");
    return outcome == LZMA_STREAM_END ? BW_OK : FAIL(error, BW_ERROR_INPUT, "is cut short or damaged");
}

bw_status xz_unpack(Span content, char **plain, size_t *size, Error *error)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    stream.next_in = (const uint8_t *)content.text;
    stream.avail_in = content.size;
    *plain = NULL;
    const bw_status status = decode(&stream, plain, error);
    *size = stream.total_out;
    lzma_end(&stream);
    return status;
}
