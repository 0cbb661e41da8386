/* Masks and GROUP input, on GLY (N H CA C O OXT), WAT (O H1 H2) and Na+, laid 1 A apart along a line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/group_input.h"
#include "io/input_limits.h"
#include "io/mask.h"
#include "io/mask_distance.h"
#include "io/prmtop.h"
#include "unit/file_support.h"

enum {
    ATOMS = 10
};

static Error error;
static Topology topology;
static DVec position[ATOMS];

static int load(void **state)
{
    (void)state;
    for (int i = 0; i < ATOMS; i++)
        position[i] = dvec(0, i - 4, 0);
    return (int)prmtop_read(source_path("test/fuzz/seeds/prmtop/flagged"), &topology, &error);
}

static int unload(void **state)
{
    (void)state;
    topology_free(&topology);
    return 0;
}

static void masks_select_the_right_atoms(void **state)
{
    (void)state;
    const char *const expected[][2] = {
        {"*", "1111111111"},
        {":1", "1111110000"},
        {":2-999", "0000001111"},
        {":0-1,3,", "1111110001"},
        {":7", "0000000000"},
        {"@2 - 3, 10", "0110000001"},
        {":WAT,Na+,Cl-", "0000001111"},
        {":wat", "0000001110"},
        {":1@O", "0000100000"},
        {"@O:2", "0000001000"},
        {" :1 @CA,C,N ", "1011000000"},
        {"@H=", "0100000110"},
        {"@H?", "0000000110"},
        {"@O*T", "0000010000"},
        {"@*", "1111111111"},
        {"@\\*", "0000000000"},
        {"@%O2,HW", "0000110110"},
        {"@%C*", "0010000000"},
        {"@%C=", "0011000000"},
        {"@/N", "1000000000"},
        {":2-3@/O,Na", "0000001001"},
        {"!:1@CA", "1101111111"},
        {"!!:3", "0000000001"},
        {"!:1&@O", "0000001000"},
        {":3|:1&@O", "0000100001"},
        {"(:3|:1)&@O", "0000100000"},
        {"(:2|:3)@O", "0000001000"},
        {"@CA,C,O,N&!:WAT", "1011100000"},
        {":1@O<@2", "0001110000"},
        {":1@O<@2.01", "0011111000"},
        {":1@O<:2.01", "1111111110"},
        {":1@O>:2.01", "0000000001"},
        {":1@O>@2", "1110001111"},
        {"!:3<@1.5", "1111111100"},
        {"@1|:3<@1.5", "1000000011"},
        {":3<@1.5<@1.5", "0000000111"},
    };
    for (size_t m = 0; m < sizeof expected / sizeof *expected; m++) {
        unsigned char selected[ATOMS];
        int count = 0;
        assert_ok(mask_check(expected[m][0], &error), &error);
        assert_ok(mask_select(expected[m][0], &topology, position, selected, &count, &error), &error);
        for (int i = 0; i < ATOMS; count -= selected[i++])
            if (selected[i] != expected[m][1][i] - '0')
                fail_msg("%s is wrong about atom %d", expected[m][0], i + 1);
        assert_int_equal(count, 0);
    }
}

static void masks_name_their_faults(void **state)
{
    (void)state;
    const char *const fault[][2] = {
        {"", "a selection is needed"},
        {"1-20", "column 1"},
        {":1&", "at its end"},
        {":1 2", "column 4"},
        {":1 :2", "& or |"},
        {"(:1", "closing bracket"},
        {":1)", "never opened"},
        {":3-1", "backwards"},
        {":1-", "last number"},
        {":-3", "first number"},
        {":1-3x", "column 5"},
        {":1,,2", "column 4"},
        {":99999999999", "too large"},
        {":1\xE2\x80\x93"
         "5",
         "typographic"},
        {":1<5", "<:5"},
        {":1<:", "a distance"},
        {":1<@-2", "a distance"},
        {"@H=2", "must end a name"},
        {"::A", "chains"},
        {"^1", "molecule"},
    };
    for (size_t f = 0; f < sizeof fault / sizeof *fault; f++)
        assert_refused(mask_check(fault[f][0], &error), &error, fault[f][1]);
    unsigned char selected[ATOMS];
    int count = 0;
    assert_refused(mask_select(":1<:5", &topology, NULL, selected, &count, &error), &error,
                   "needs coordinates");
}

static void masks_have_limits(void **state)
{
    (void)state;
    static char mask[MAX_MASK_LENGTH + 2];
    memset(mask, '(', MAX_MASK_NESTING);
    mask[MAX_MASK_NESTING] = '*';
    memset(mask + MAX_MASK_NESTING + 1, ')', MAX_MASK_NESTING);
    assert_ok(mask_check(mask, &error), &error);
    memset(mask, '(', MAX_MASK_LENGTH);
    assert_refused(mask_check(mask, &error), &error, "at most 32 deep");
    memset(mask, '!', MAX_MASK_LENGTH);
    mask[MAX_MASK_LENGTH - 1] = '*';
    assert_ok(mask_check(mask, &error), &error);
    mask[MAX_MASK_LENGTH] = ' ';
    assert_refused(mask_check(mask, &error), &error, "the limit is 65536");
}

static void distances_agree_with_brute_force(void **state)
{
    (void)state;
    enum {
        COUNT = 400,
        STRIDE = 13
    };
    unsigned seed = 1;
    for (int trial = 0; trial < 40; trial++) {
        DVec r[COUNT];
        unsigned char selected[COUNT];
        const double distance = 0.3 * trial, centre = trial % 4 ? -15 : 1e9;
        for (int i = 0; i < COUNT; i++) {
            r[i].x = centre + rand_r(&seed) % 3000 / 100.0;
            r[i].y = rand_r(&seed) % 3000 / 100.0 - 15;
            r[i].z = rand_r(&seed) % 3000 / 100.0 - centre;
            selected[i] = i % STRIDE == 0;
        }
        assert_ok(mask_select_near(COUNT, r, distance, selected, &error), &error);
        for (int i = 0; i < COUNT; i++) {
            int near = 0;
            for (int j = 0; j < COUNT; j += STRIDE)
                near |= dvec_dot(dvec_sub(r[i], r[j]), dvec_sub(r[i], r[j])) < distance * distance;
            assert_int_equal(selected[i], near);
        }
    }
}

static GroupText from_line_7(const char *text)
{
    return (GroupText){text, strlen(text), 7, 0};
}

static void groups_give_the_right_weights(void **state)
{
    (void)state;
    const char *const expected[][2] = {
        {"a\n2.0\nRES 1 1 3 99\nEND\nEND\n", "222222...2"},
        {"a\n2\nRES 1 2\nEND\nb\n3.d0\nRES 2 3\nEND\nc\n0\nATOM 1 1\nEND\nEND", "0222223333"},
        {"\r\n 2.0 ! weight\r\n res\t2\r\n\r\n end\r\n", "......222."},
        {"\n\n5\n2.0\nATOM 1 2 5 0\nRES -3 3 0 0\nEND\nEND\nnotes\n", "22..2....2"},
        {"a\n2.0\nRES 3 3\nFIND\n* * M *\nO * * WAT\nSEARCH\nRES 1 2\nEND\nEND\n", "2.22..2..2"},
        {"a\n2.0\nFIND\n* C* * *\nSEARCH\nATOM 1 10\nFIND\nO * * *\nSEARCH\nRES 2 2\nEND\nEND\n",
         "..2...2..."},
    };
    for (size_t g = 0; g < sizeof expected / sizeof *expected; g++) {
        unsigned char selected[ATOMS];
        double weight[ATOMS];
        char picture[ATOMS + 1] = "";
        int count = 0;
        assert_ok(group_check(from_line_7(expected[g][0]), &error), &error);
        assert_ok(group_select(from_line_7(expected[g][0]), &topology, selected, weight, &count, &error),
                  &error);
        for (int i = 0; i < ATOMS; count -= selected[i++])
            picture[i] = (char)(selected[i] ? '0' + (int)weight[i] : '.');
        assert_string_equal(picture, expected[g][1]);
        assert_int_equal(count, 0);
    }
}

static void groups_name_their_faults(void **state)
{
    (void)state;
    const char *const fault[][2] = {
        {"\n", "line 7: there is no GROUP"},
        {"a\nRES 1 2\nEND\n", "line 8"},
        {"a\n-1.0\nRES 1 2\nEND\n", "not negative"},
        {"a\n1,5\nRES 1 2\nEND\n", "weight"},
        {"a\n1.0\nRES 1-2\nEND\n", "line 9"},
        {"a\n1.0\nRES 1,2\nEND\n", "blanks between"},
        {"a\n1.0\nRES 2 1\nEND\n", "smaller number first"},
        {"a\n1.0\nRES 1 2\n", "without END"},
        {"a\n1.0\nEND\n", "RES or ATOM"},
        {"a\n1.0\nFIND\nCA\nSEARCH\nRES 1 2\nEND\n", "line 10"},
        {"a\n1.0\nRES 1 2\nFIND\nCA * * *\nSEARCH\nEND\n", "RES or ATOM"},
        {"a\n1.0\nRES 1 1\nEND\nEND\nb\n1.0\nRES 2 2\nEND\nEND\n", "second END"},
    };
    for (size_t f = 0; f < sizeof fault / sizeof *fault; f++)
        assert_refused(group_check(from_line_7(fault[f][0]), &error), &error, fault[f][1]);
    unsigned char selected[ATOMS];
    double weight[ATOMS];
    int count = 0;
    assert_refused(
        group_select(from_line_7("a\n1.0\nRES 4 9\nEND\nEND\n"), &topology, selected, weight, &count, &error),
        &error, "line 7: this GROUP matches no atom");
}

/* Atom i is named after i modulo 10,000, and the mask names the first 9,000 of those. */
static void thousands_of_names_select_among_a_million_atoms(void **state)
{
    enum {
        MANY = 1000003,
        NAMES = 10000,
        NAMED = 9000
    };
    static Label name[MANY];
    static unsigned char selected[MANY];
    static char mask[MAX_MASK_LENGTH];
    (void)state;
    for (int i = 0; i < MANY; i++)
        (void)snprintf(name[i].text, sizeof name[i].text, "%c%03d", 'A' + i % NAMES / 1000, i % 1000);
    const Topology large = {.atom_count = MANY, .atom_name = name};
    for (int per_list = NAMED; per_list >= NAMED / 100; per_list /= 100) {
        size_t used = 0;
        for (int n = 0; n < NAMED; n++)
            used += (size_t)snprintf(mask + used, sizeof mask - used, "%s%s", n % per_list ? "," : "|@",
                                     name[n].text);
        int count = 0;
        assert_ok(mask_select(mask + 1, &large, NULL, selected, &count, &error), &error);
        for (int i = 0; i < MANY; i++)
            if (selected[i] != (i % NAMES < NAMED))
                fail_msg("atom %d", i + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(thousands_of_names_select_among_a_million_atoms),
                                       cmocka_unit_test(masks_select_the_right_atoms),
                                       cmocka_unit_test(masks_name_their_faults),
                                       cmocka_unit_test(masks_have_limits),
                                       cmocka_unit_test(distances_agree_with_brute_force),
                                       cmocka_unit_test(groups_give_the_right_weights),
                                       cmocka_unit_test(groups_name_their_faults)};
    return cmocka_run_group_tests(tests, load, unload);
}
