/* Every row of the table of listed terms is checked, replicated, packed and filtered. */
#include <stdlib.h>
#include <string.h>

#include "core/replicate.h"
#include "support/backends.h"
#include "support/synthetic.h"

static Synthetic every_kind(void)
{
    Synthetic system = synthetic_build((Recipe){.length = {20, 20, 20}, .chains = 2, .restraints = 3});
    for (int kind = 0; kind < BONDED_KINDS; kind++)
        if (topology_terms(&system.given, kind).count == 0)
            fail_msg("support/synthetic.c makes no %s", LISTED_TERM[kind].name);
    return system;
}

static void expect_refusal(const Topology *topology, const char *name, const char *words)
{
    Error error;
    assert_int_equal(topology_validate(topology, &error), BW_ERROR_INPUT);
    if (strncmp(error.message, name, strlen(name)) != 0 || !strstr(error.message, words))
        fail_msg("\"%s\" and \"%s\" are not in: %s", name, words, error.message);
}

static void each_atom_and_parameter_is_checked(void **state)
{
    (void)state;
    Synthetic system = every_kind();
    for (int kind = 0; kind < BONDED_KINDS; kind++) {
        const TermList list = topology_terms(&system.given, kind);
        int *atom = term_atoms(&list, list.count - 1);
        for (int a = 0; a < list.row->atom_count; a++) {
            const int own = atom[a];
            atom[a] = system.given.atom_count;
            expect_refusal(&system.given, list.row->name, "the atoms are 1 to");
            if (a > 0) {
                atom[a] = atom[a - 1];
                expect_refusal(&system.given, list.row->name, "twice");
            }
            atom[a] = own;
        }
        double *parameter = term_parameters(&list, list.count - 1);
        for (int p = 0; p < list.row->parameter_count; p++) {
            const double own = parameter[p];
            parameter[p] = NAN;
            expect_refusal(&system.given, list.row->name, "must be finite");
            parameter[p] = own;
        }
    }
    synthetic_free(&system);
}

static void expect_shifted(const TermList *list, int index, const TermList *from, int from_index, int shift)
{
    const int atoms = list->row->atom_count;
    for (int a = 0; a < atoms; a++)
        assert_int_equal(term_atoms(list, index)[a], term_atoms(from, from_index)[a] + shift);
    assert_memory_equal(term_atoms(list, index) + atoms, term_atoms(from, from_index) + atoms,
                        list->row->size - (size_t)atoms * sizeof(int));
}

static void copies_keep_every_term_and_atom_array(void **state)
{
    (void)state;
    Synthetic system = every_kind();
    Error error;
    const int atoms = system.given.atom_count;
    system.given.tree_class = allocate((size_t)atoms, sizeof(Label), &error);
    assert_non_null(system.given.tree_class);
    system.given.tree_class[1] = (Label){"M"};
    Topology doubled, unpacked;
    assert_ok(topology_replicate(&system.given, 2, &doubled, &error), &error);
    void *block = allocate(topology_pack(&doubled, NULL), 1, &error);
    assert_non_null(block);
    topology_pack(&doubled, block);
    topology_free(&doubled);
    topology_unpack(block, &unpacked);

    assert_string_equal(unpacked.tree_class[atoms + 1].text, "M");
    for (int kind = 0; kind < BONDED_KINDS; kind++) {
        const TermList one = topology_terms(&system.given, kind), two = topology_terms(&unpacked, kind);
        assert_int_equal(two.count, 2 * one.count);
        for (int index = 0; index < two.count; index++)
            expect_shifted(&two, index, &one, index % one.count, index / one.count * atoms);
    }
    free(block);
    synthetic_free(&system);
}

/* With the terms of one kind alone, energy appears in that kind's slot and in no other. */
static void each_kind_fills_its_own_slot(int device)
{
    for (int kind = 0; kind < BONDED_KINDS; kind++) {
        Synthetic system = every_kind();
        system.settings.terms = LISTED_TERM[kind].term_bit;
        synthetic_prepare(&system);
        for (int other = 0; other < BONDED_KINDS; other++) {
            const TermList list = topology_terms(&system.topology, other);
            assert_int_equal(list.count > 0, list.row->term_bit == system.settings.terms);
            if (other != kind)
                topology_set_terms(&system.topology, other, list.terms, 0);
        }
        const Evaluation result = synthetic_evaluate(&system, device);
        for (int slot = 0; slot < ENERGY_TERMS; slot++)
            assert_int_equal(result.energies.term[slot] != 0,
                             slot == (int)LISTED_TERM[kind].energy ||
                                 (slot == ENERGY_COULOMB_14 && LISTED_TERM[kind].form == FORM_PAIR14));
        free(result.force);
        synthetic_free(&system);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_atom_and_parameter_is_checked),
                                       cmocka_unit_test(copies_keep_every_term_and_atom_array),
                                       ON_EVERY_BACKEND(each_kind_fills_its_own_slot)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
