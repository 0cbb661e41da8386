#include "cli/bench/systems.h"

#include <errno.h>
#include <glob.h>
#include <lzma.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "build_info.h"
#include "cli/bench/json.h"

enum {
    BLOCK_SIZE = 1 << 16
};

static const char *const FILE_NAMES[BENCH_FILES] = {"mdin", "prmtop", "inpcrd", "refc"};

__attribute__((format(printf, 3, 4))) static bw_status format_path(char *path, Error *error,
                                                                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, BENCH_PATH_SIZE, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= BENCH_PATH_SIZE)
        return FAIL(error, BW_ERROR_ARGUMENT, "a path is longer than %d characters: %.80s...",
                    BENCH_PATH_SIZE - 1, path);
    return BW_OK;
}

static int is_folder(const char *path)
{
    struct stat status = {0};
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A program in its build folder takes the source tree's systems, and not those of an older installation. */
static bw_status find_data(char *folder, Error *error)
{
    char program[BENCH_PATH_SIZE] = "";
    const char *chosen = getenv("BORNWALD_DATA");
    if (chosen && *chosen) {
        if (!is_folder(chosen))
            return FAIL(error, BW_ERROR_IO, "BORNWALD_DATA is \"%s\", which is not a folder", chosen);
        return format_path(folder, error, "%s", chosen);
    }
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0 && strrchr(program, '/')) {
        *strrchr(program, '/') = '\0';
        TRY(format_path(folder, error, "%s/../share/bornwald/dat", program));
        if (is_folder(folder))
            return BW_OK;
    }
    TRY(format_path(folder, error, "%s",
                    is_folder(BW_BUILD_SOURCE "/dat") ? BW_BUILD_SOURCE "/dat" : BW_BUILD_INSTALLED_DATA));
    if (!is_folder(folder))
        return FAIL(error, BW_ERROR_IO, "cannot find the systems in %s; set BORNWALD_DATA to their folder",
                    folder);
    return BW_OK;
}

/* Takes FILE.xz if only that exists. Sets *found if either does. */
static bw_status locate(const char *folder, BenchFile which, char *path, int *found, Error *error)
{
    TRY(format_path(path, error, "%s/%s", folder, FILE_NAMES[which]));
    if (access(path, F_OK) != 0)
        TRY(format_path(path, error, "%s/%s.xz", folder, FILE_NAMES[which]));
    *found = access(path, F_OK) == 0;
    return BW_OK;
}

/* `mdin` is a path below the data folder, whose name has `skip` characters. */
static bw_status add_name(char *mdin, size_t skip, json_t *names, Error *error)
{
    char prmtop[BENCH_PATH_SIZE] = "";
    int found = 0;
    char *slash = strrchr(mdin, '/');
    const char *variant = slash + strlen("/mdin");
    *slash = '\0';
    TRY(locate(mdin, BENCH_PRMTOP, prmtop, &found, error));
    if (!found || (*variant && *variant != '.'))
        return BW_OK;
    return json_put(names, NULL,
                    json_sprintf("%s%s%s", mdin + skip + 1, *variant ? ":" : "", variant + (*variant != 0)),
                    error);
}

bw_status bench_list_systems(json_t *names, Error *error)
{
    static const char *const DEPTHS[] = {"*/mdin*", "*/*/mdin*"};
    char data[BENCH_PATH_SIZE] = "", escaped[2 * BENCH_PATH_SIZE] = "", pattern[BENCH_PATH_SIZE] = "";
    TRY(find_data(data, error));
    for (size_t from = 0, to = 0; data[from]; from++) {
        if (strchr("*?[\\", data[from]))
            escaped[to++] = '\\';
        escaped[to++] = data[from];
    }
    for (size_t depth = 0; depth < sizeof DEPTHS / sizeof *DEPTHS; depth++) {
        glob_t matches = {0};
        TRY(format_path(pattern, error, "%s/%s", escaped, DEPTHS[depth]));
        const int outcome = glob(pattern, 0, NULL, &matches);
        bw_status status =
            outcome && outcome != GLOB_NOMATCH ? FAIL(error, BW_ERROR_IO, "%s: cannot list it", data) : BW_OK;
        for (size_t i = 0; status == BW_OK && i < matches.gl_pathc; i++)
            status = add_name(matches.gl_pathv[i], strlen(data), names, error);
        globfree(&matches);
        TRY(status);
    }
    return json_array_size(names) ? BW_OK : FAIL(error, BW_ERROR_INPUT, "%s: holds no system", data);
}

bw_status bench_find_system(const char *name, BenchFiles *files, Error *error)
{
    char given[BENCH_PATH_SIZE] = "", data[BENCH_PATH_SIZE] = "", folder[BENCH_PATH_SIZE] = "";
    const char *colon = is_folder(name) ? NULL : strrchr(name, ':');
    TRY(format_path(given, error, "%.*s", (int)(colon ? (size_t)(colon - name) : strlen(name)), name));
    if (given[0] != '/' && given[0] != '.' && find_data(data, error) == BW_OK)
        TRY(format_path(folder, error, "%s/%s", data, given));
    if (!is_folder(folder))
        memcpy(folder, given, sizeof folder);
    if (!is_folder(folder) && given[0] != '/' && given[0] != '.')
        TRY(find_data(data, error));
    if (!is_folder(folder))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "there is no system or folder \"%s\"; \"bornwald bench --list\" names the systems",
                    given);

    for (int which = BENCH_PRMTOP; which < BENCH_FILES; which++) {
        int found = 0;
        TRY(locate(folder, (BenchFile)which, files->path[which], &found, error));
        if (!found && which != BENCH_REFC)
            return FAIL(error, BW_ERROR_IO, "%s: has no file %s", folder, FILE_NAMES[which]);
        if (!found)
            files->path[which][0] = '\0';
    }
    TRY(format_path(files->path[BENCH_MDIN], error, "%s/mdin%s%s", folder, colon ? "." : "",
                    colon ? colon + 1 : ""));
    if (access(files->path[BENCH_MDIN], R_OK) != 0)
        return FAIL(error, BW_ERROR_IO, "%s: %s", files->path[BENCH_MDIN], strerror(errno));
    return BW_OK;
}

bw_status bench_set_path(BenchFiles *files, BenchFile which, const char *path, Error *error)
{
    return format_path(files->path[which], error, "%s", path);
}

typedef struct Decoder {
    lzma_stream stream;
    uint8_t input[BLOCK_SIZE], output[BLOCK_SIZE];
} Decoder;

static bw_status decode(Decoder *decoder, FILE *from, FILE *to, Error *error)
{
    lzma_stream *stream = &decoder->stream;
    lzma_ret outcome = lzma_stream_decoder(stream, UINT64_MAX, LZMA_CONCATENATED);
    while (outcome == LZMA_OK) {
        if (stream->avail_in == 0 && !feof(from)) {
            stream->next_in = decoder->input;
            stream->avail_in = fread(decoder->input, 1, BLOCK_SIZE, from);
            if (ferror(from))
                return FAIL(error, BW_ERROR_IO, "%s", strerror(errno));
        }
        stream->next_out = decoder->output;
        stream->avail_out = BLOCK_SIZE;
        outcome = lzma_code(stream, feof(from) ? LZMA_FINISH : LZMA_RUN);
        const size_t size = BLOCK_SIZE - stream->avail_out;
        if (fwrite(decoder->output, 1, size, to) != size)
            return FAIL(error, BW_ERROR_IO, "cannot write a temporary copy: %s", strerror(errno));
    }
    if (outcome == LZMA_MEM_ERROR)
        return FAIL(error, BW_ERROR_MEMORY, "out of memory");
    return outcome == LZMA_STREAM_END
               ? BW_OK
               : FAIL(error, BW_ERROR_INPUT, "is cut short, damaged or not an xz file");
}

static bw_status unpack_file(const char *packed, const char *plain, Error *error)
{
    Decoder decoder = {.stream = LZMA_STREAM_INIT};
    FILE *from = fopen(packed, "rb");
    FILE *to = from ? fopen(plain, "wb") : NULL;
    bw_status status =
        to ? decode(&decoder, from, to, error) : FAIL(error, BW_ERROR_IO, "%s", strerror(errno));
    lzma_end(&decoder.stream);
    if (from)
        (void)fclose(from);
    if (to && fclose(to) != 0 && status == BW_OK)
        status = FAIL(error, BW_ERROR_IO, "cannot write a temporary copy: %s", strerror(errno));
    if (status != BW_OK)
        error_prefix(error, "%s", packed);
    return status;
}

static bw_status make_scratch(BenchFiles *files, Error *error)
{
    char folder[BENCH_PATH_SIZE] = "";
    const char *root = getenv("TMPDIR");
    root = root && *root ? root : "/tmp";
    TRY(format_path(folder, error, "%s/bornwald-bench-XXXXXX", root));
    if (!mkdtemp(folder))
        return FAIL(error, BW_ERROR_IO, "%s: cannot make a temporary folder: %s", root, strerror(errno));
    memcpy(files->scratch, folder, sizeof folder);
    return BW_OK;
}

bw_status bench_unpack(BenchFiles *files, Error *error)
{
    for (int which = 0; which < BENCH_FILES; which++) {
        char plain[BENCH_PATH_SIZE] = "";
        const char *suffix = strrchr(files->path[which], '.');
        if (!suffix || strcmp(suffix, ".xz") != 0)
            continue;
        if (!files->scratch[0])
            TRY(make_scratch(files, error));
        TRY(format_path(plain, error, "%s/%s", files->scratch, FILE_NAMES[which]));
        TRY(unpack_file(files->path[which], plain, error));
        memcpy(files->path[which], plain, sizeof plain);
    }
    return BW_OK;
}

void bench_remove_unpacked(BenchFiles *files)
{
    char plain[BENCH_PATH_SIZE] = "";
    Error ignored = {0};
    if (!files->scratch[0])
        return;
    for (int which = 0; which < BENCH_FILES; which++)
        if (format_path(plain, &ignored, "%s/%s", files->scratch, FILE_NAMES[which]) == BW_OK)
            unlink(plain);
    rmdir(files->scratch);
    files->scratch[0] = '\0';
}
