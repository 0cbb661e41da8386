/* Runs the fuzz targets on every seed, and on the same few thousand mutations of it each time. */
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/targets.h"
#include "io/text.h"
#include "support/backends.h"

enum {
    CAPACITY = 1 << 14,
    MUTANTS = 2000
};

typedef struct Input {
    char bytes[CAPACITY];
    size_t size;
} Input;

typedef int Target(const char *, size_t);

static unsigned long long random_state = 1;

/* Knuth's 64-bit linear congruential generator. */
static size_t below(size_t bound)
{
    random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (size_t)(random_state >> 24) % bound;
}

/* Overwrites, removes or inserts a few bytes, or cuts the rest off. */
static void mutate(Input *input)
{
    static const char *const token[] = {"0",          "1",        "9",   "-",     " ",  "\n", ".",
                                        "2147483647", "99999999", "NaN", "1e999", "*",  "(",  ")",
                                        "&",          "/",        "'",   "\xFF",  "END"};
    const size_t at = below(input->size + 1), left = input->size - at, kind = below(8);
    const Span piece = below(4)
                           ? span_of(token[below(sizeof token / sizeof *token)])
                           : span_slice((Span){input->bytes, input->size}, below(input->size + 1), below(40));
    char inserted[40];
    const size_t added = kind < 6 ? piece.size : 0;
    size_t removed = kind < 4 ? piece.size : kind < 6 ? 0 : kind == 6 ? piece.size : left;
    removed = removed < left ? removed : left;
    memcpy(inserted, piece.text, added);
    memmove(input->bytes + at + added, input->bytes + at + removed, left - removed);
    memcpy(input->bytes + at, inserted, added);
    input->size += added - removed;
}

/* From a block of the exact size, so that a sanitizer sees any read past the end. */
static int run(Target *target, const Input *input)
{
    Error error;
    char *exact = duplicate(input->bytes, input->size, 1, &error);
    assert_non_null(exact);
    const int accepted = target(exact, input->size);
    free(exact);
    return accepted;
}

static void check_seeds(Target *target, const char *pattern)
{
    static Input seed, mutant;
    glob_t found;
    assert_int_equal(glob(source_path(pattern), 0, NULL, &found), 0);
    for (size_t f = 0; f < found.gl_pathc; f++) {
        FILE *file = fopen(found.gl_pathv[f], "rb");
        assert_non_null(file);
        seed.size = fread(seed.bytes, 1, CAPACITY / 2, file);
        assert_true(fclose(file) == 0 && seed.size < CAPACITY / 2);
        if (!run(target, &seed))
            fail_msg("%s was refused", found.gl_pathv[f]);
        int accepted = 0;
        for (int m = 0; m < MUTANTS; m++) {
            mutant = seed;
            for (int edits = 1 + m % 3; edits > 0; edits--)
                mutate(&mutant);
            accepted += run(target, &mutant);
        }
        assert_in_range(accepted, 10, MUTANTS - 10); /* both outcomes were tried */
    }
    globfree(&found);
}

static void readers_keep_their_promises(void **state)
{
    (void)state;
    check_seeds(fuzz_prmtop, "test/fuzz/seeds/prmtop/*");
    check_seeds(fuzz_coordinates, "test/fuzz/seeds/coordinates/*");
    check_seeds(fuzz_coordinates, "test/unit/stored/*");
    check_seeds(fuzz_mask, "test/fuzz/seeds/mask/*");
    check_seeds(fuzz_group, "test/fuzz/seeds/group/*");
    check_seeds(fuzz_mdin, "test/fuzz/seeds/mdin/*");
    check_seeds(fuzz_disang, "test/fuzz/seeds/disang/*");
}

static void numbers_agree_with_the_c_library(void **state)
{
    (void)state;
    for (int trial = 0; trial < 20000; trial++) {
        const double digits = (double)below(1ULL << 40) / 0x1p40 - 0.5;
        const double value = digits * pow(10, (double)below(trial % 2 ? 12 : 600) - (trial % 2 ? 6 : 300));
        char text[64], field[13] = "";
        double read = 0;
        (void)snprintf(text, sizeof text, "%.*E", (int)below(20), value);
        assert_true(span_to_real(span_of(text), &read) && read == strtod(text, NULL));
        const int fits = snprintf(text, sizeof text, "%12.7f", value) == 12;
        assert_int_equal(format_fixed(field, 12, 7, value), fits);
        if (fits)
            assert_close(strtod(field, NULL), value, 0.50001e-7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(readers_keep_their_promises),
                                       cmocka_unit_test(numbers_agree_with_the_c_library)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
