#include <stdio.h>
#include <string.h>

#include "core/units.h"
#include "io/prmtop.h"
#include "support/systems.h"
#include "unit/file_support.h"

static Error error;

static Span fixture(const char *name)
{
    char relative[100];
    (void)snprintf(relative, sizeof relative, "test/fuzz/seeds/prmtop/%s", name);
    return file_content(source_path(relative));
}

static Topology parsed(Span text)
{
    Topology topology;
    assert_ok(prmtop_parse(text.text, text.size, &topology, &error), &error);
    return topology;
}

/* The fixtures hold H-N-CA-C(O)OXT with a united CA, a water and a sodium ion, with repartitioned masses. */
static void check_molecule(Span text)
{
    Topology original = parsed(text), t;
    assert_ok(topology_copy(&original, &t, &error), &error);
    topology_free(&original);
    assert_int_equal(t.atom_count, 10);
    assert_true(t.charge[0] == -9.11115 && t.charge[9] == 18.2223 && t.mass[6] == 11.968);
    assert_memory_equal(t.atomic_number, ((int[]){7, 1, 6, 6, 8, 8, 8, 1, 1, 11}), 10 * sizeof(int));
    assert_string_equal(topology_describe_atom(&t, 8).text, "atom 9 (H2 of WAT 2)");
    assert_string_equal(topology_describe_atom(&t, 9).text, "atom 10 (Na+ of Na+ 3)");
    assert_memory_equal(t.lj_a, ((double[]){944293.233, 0, 0, 0.139982777}), 4 * sizeof(double));

    assert_true(t.bond_count == 8 && t.bond[3].has_hydrogen && !t.bond[4].has_hydrogen);
    assert_true(t.bond[7].atom[0] == 3 && t.bond[7].atom[1] == 5 && t.bond[7].k == 317 &&
                t.bond[7].length == 1.522);
    assert_true(t.angle_count == 1 && t.angle[0].atom[2] == 3 && t.angle[0].angle == 1.91113635);
    /* The first entry's negative periodicity makes two terms and one 1-4 pair; periodicity 0 keeps its pair.
     */
    assert_true(t.torsion_count == 5 && t.torsion[0].periodicity == 3 && t.torsion[1].periodicity == 2);
    assert_true(t.torsion[1].phase == PI && t.torsion[2].phase == 3.1 && t.torsion[2].periodicity == 0);
    assert_true(t.pair14_count == 2 && t.pair14[1].atom[0] == 0 && t.pair14[1].atom[1] == 4);
    assert_true(t.is_chamber || (t.pair14[1].coulomb_scale == 1 / 1.2 && t.pair14[1].lj_scale == 0.5));
    assert_int_equal(t.exclusion_start[10], 32);
    assert_memory_equal(t.exclusion + t.exclusion_start[3], ((int[]){0, 1, 2, 4, 5}), 5 * sizeof(int));
    topology_free(&t);
}

static void reads_every_layout(void **state)
{
    (void)state;
    const char *const names[] = {"old", "flagged", "chamber"};
    const char *const line_ends[] = {"\n", "\r\n", "\r", "\r\r\n", "   \n", "\t\n"};
    for (int n = 0; n < 3; n++)
        for (int e = 0; e < 6; e++)
            check_molecule(edited(fixture(names[n]), "\n", line_ends[e]));
}

static void reads_every_spelling(void **state)
{
    (void)state;
    const char *const change[][2] = {{"(5E16.8)", "(5e16.8)"},
                                     {"(5E16.8)", " ( 5 ( E16.8 ) )"},
                                     {"(5E16.8)", "(1P5E16.8)"},
                                     {"(5E16.8)", "(1P,5ES16.8)"},
                                     {"(5E16.8)", "(D16.8)"},
                                     {"(10I8)", "(i8)"},
                                     {"(20a4)", "(20A4)"},
                                     {"E+0", "D+0"},
                                     {"%FORMAT", "%COMMENT a note\n%FORMAT"},
                                     {"%FLAG", "\n%FLAG"},
                                     {"%VERSION", "\xEF\xBB\xBF%VERSION"},
                                     {"%FLAG MASS", "%FLAG NOTES\n%FORMAT(i2,a78)\n 1 anything\n%FLAG MASS"}};
    for (size_t c = 0; c < sizeof change / sizeof *change; c++)
        check_molecule(edited(fixture("flagged"), change[c][0], change[c][1]));
}

static void reads_optional_terms(void **state)
{
    (void)state;
    Topology t = parsed(edited(fixture("chamber"), "  1.25000000E+00", "             NaN"));
    assert_true(t.is_chamber && t.lj14_a[0] == 1.0 / 3 && t.lj14_b[3] == 6 && t.lj_c[0] == 132.9);
    assert_true(t.gb_radius[0] == 1.55 && isnan(t.gb_radius[9]));
    assert_true(t.pair14[0].lj_scale == 0.25 && t.pair14[1].coulomb_scale == 0);
    assert_true(t.urey_bradley_count == 1 && t.urey_bradley[0].atom[0] == 4 &&
                t.urey_bradley[0].length == 2.225);
    assert_true(t.improper_count == 1 && t.improper[0].atom[3] == 4 && t.improper[0].angle == 0.5);
    assert_true(t.cmap_count == 1 && t.cmap[0].atom[0] == 1 && t.cmap[0].map == 0);
    assert_true(t.cmap_grid[0].resolution == 4 && t.cmap_grid[0].energy[15] == -25);
    topology_free(&t);
    t = parsed(edited(fixture("chamber"), "CHARMM_CMAP", "CMAP"));
    assert_int_equal(t.cmap_count, 1);
    topology_free(&t);
    t = parsed(fixture("flagged"));
    assert_true(!t.is_chamber && !t.lj14_a && !t.lj_c && !t.gb_radius && t.cmap_count == 0);
    topology_free(&t);
}

static void guesses_the_elements_that_tleap_writes(void **state)
{
    (void)state;
    const char *path = system_path("peptide_gb", "prmtop");
    Topology given = parsed(file_content(path));
    Topology guessed = parsed(edited(file_content(path), "ATOMIC_NUMBER", "UNUSED"));
    assert_memory_equal(given.atomic_number, guessed.atomic_number, (size_t)given.atom_count * sizeof(int));
    assert_string_equal(given.element_warning, "");
    assert_non_null(strstr(guessed.element_warning, "guessed from the name and the mass, as H for atom 1 ("));
    topology_free(&given);
    topology_free(&guessed);
}

static void reads_what_sander_reads(void **state)
{
    (void)state;
    const char *const change[][3] = {
        {"%FLAG SOLTY", "%FLAG CAP_INFO", ""},
        {"2.29900000E+01", "2.29900000E+01   ! was 1.0, \xC3\xA0 voir", ""},
        {"       0       0       0       0       0       0       0       0       6",
         "       1       0       0       0       0       0       0       0      -1",
         "only the unperturbed state"},
        {"%FLAG SOLTY", "%FLAG NOTE\n%FORMAT(a80)\none\n%FLAG NOTE\n%FORMAT(a80)\ntwo\n%FLAG SOLTY", ""},
        {"%FLAG SOLTY", "%FLAG IPOL\n%FORMAT(10I8)\n       0\n%FLAG SOLTY", ""},
        {"  2.29900000E+01", "  2.29900000E+01\n  1.00000000E+00", "MASS holds 11 values and should hold 10"},
        {"       1       7      10", "       3       7      10", "the first 2 atoms are in no residue"},
        {"  1.25000000E+00", "****************", "RADII is left out: line"},
    };
    for (size_t c = 0; c < sizeof change / sizeof *change; c++) {
        const Span text = edited(fixture("chamber"), change[c][0], change[c][1]);
        check_molecule(text);
        Topology t = parsed(text);
        assert_true(*change[c][2] ? strstr(t.file_warning, change[c][2]) != NULL : !*t.file_warning);
        assert_true(t.residue_start[0] == 0 && !t.gb_radius == (strstr(change[c][2], "RADII") != NULL));
        topology_free(&t);
    }
}

static void names_each_fault(void **state)
{
    (void)state;
    const char *const fault[][3] = {
        {"%FLAG SOLTY", "%FLAG AMOEBA_FORCEFIELD", "AMOEBA"},
        {"%FLAG SOLTY", "%FLAG LES_NTYP", "LES"},
        {"IPOL\n%FORMAT(10I8)\n       0", "IPOL\n%FORMAT(10I8)\n       1", "polarisable"},
        {"HBOND_BCOEF\n%FORMAT(5E16.8)\n  0.", "HBOND_BCOEF\n%FORMAT(5E16.8)\n  1.", "10-12"},
        {"      10       2       4", "99999999       2       4", "too few for the 99999999 values"},
        {"      10       2       4", "      10 9999999       4", "(atom types) is 9999999"},
        {"GLY WAT", "GLY\xC2\xA0WAT", "column 4: RESIDUE_LABEL holds a tab or a character"},
        {"  1.20100000E+01", "  1.20100000E+01  1.20100000E+01", "is longer than the format of MASS"},
        {"%FLAG MASS", "%FLAG WEIGHT", "no MASS section"},
        {"%FLAG MASS", "%FLAG CHARGE", "both begin CHARGE, and differ"},
        {"MASS\n%FORMAT(5E16.8)", "MASS\n%FORMAT(10I8)", "MASS has the format"},
        {" -9.11115000E+00", "             NaN", "atom 1 (N of GLY 1) has charge nan"},
        {" -9.11115000E+00", "              -9", "no decimal point"},
        {" -9.11115000E+00", "****************", "line 16, column 1, in CHARGE"},
        {"       0       3       1      18", "       0      30       1      18", "bond 1 names atom 11"},
        {"       0       3       1      18", "       0       4       1      18", "not three times"},
        {"       0       3       1      18", "       0       3       3      18", "has type 3"},
        {"       1       7      10", "       1       7       7", "residue 2"},
        {"       1      -1      -1       3", "       1       2      -1       3", "symmetric"},
        {"-3.00000000E+00  2.0", "-3.00000000E+00  2.5", "whole number"},
        {"       5       2       3       2", "       2       2       3       2", "without an atom"},
    };
    for (size_t f = 0; f < sizeof fault / sizeof *fault; f++) {
        const Span text = edited(fixture("chamber"), fault[f][0], fault[f][1]);
        Topology t;
        assert_refused(prmtop_parse(text.text, text.size, &t, &error), &error, fault[f][2]);
        assert_true(t.atom_count == 0 && !t.charge);
    }
}

static void refuses_every_truncation(void **state)
{
    (void)state;
    for (int n = 0; n < 2; n++) {
        const Span text = fixture(n ? "old" : "flagged");
        const size_t last_section = strlen("%FLAG IROTAT\n%FORMAT(10I8)\n") + 81;
        for (size_t size = 0; size + 1 < text.size; size++) {
            Topology t;
            const bw_status status = prmtop_parse(text.text, size, &t, &error);
            topology_free(&t);
            if (status != BW_ERROR_INPUT && (n || size + last_section + 1 < text.size))
                fail_msg("the first %zu of %zu bytes passed", size, text.size);
        }
    }
}

static void names_the_file(void **state)
{
    (void)state;
    Topology t;
    assert_refused(prmtop_read(source_path("no-such-file"), &t, &error), &error, "no-such-file: cannot open");
    assert_refused(prmtop_read(source_path("test"), &t, &error), &error, "test: cannot read");
    assert_refused(prmtop_read(source_path("test/fuzz/seeds/coordinates/restart"), &t, &error), &error,
                   "restart: not a prmtop");
    assert_refused(prmtop_parse("\x1F\x8B\x08", 3, &t, &error), &error, "compressed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_layout),       cmocka_unit_test(reads_every_spelling),
        cmocka_unit_test(reads_optional_terms),     cmocka_unit_test(guesses_the_elements_that_tleap_writes),
        cmocka_unit_test(reads_what_sander_reads),  cmocka_unit_test(names_each_fault),
        cmocka_unit_test(refuses_every_truncation), cmocka_unit_test(names_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
