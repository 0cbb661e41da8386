#include "io/rst_meaning.h"

#include <stdlib.h>

#include "core/buckets.h"
#include "core/units.h"

#define REFUSE(...) FAIL(error, BW_ERROR_INPUT, __VA_ARGS__)

/* In A or degrees: how far the parabola reaches from r0, and from a steered target. */
static const double DISTANCE_REACH = 500, STEERED_REACH = 100;

/* The entries before the first zero. */
static bw_status measure(const RstList *list, const char *key, int number, int *count, Error *error)
{
    *count = 0;
    while (*count < list->count && list->entry[*count].number != 0)
        ++*count;
    for (int k = *count; k < list->count; k++)
        if (list->entry[k].number != 0)
            return REFUSE("%s%.0d(%d) is 0, which ends the list, but more atoms follow", key, number,
                          *count + 1);
    return BW_OK;
}

static bw_status count_atoms(const RstCard *card, DisangRestraint *made, Error *error)
{
    TRY(measure(&card->iat, "iat", 0, &made->group_count, error));
    if (made->group_count < 2 || made->group_count > MAX_DISANG_GROUPS)
        return REFUSE("iat has %d of the 2 to %d atoms that a restraint takes", made->group_count,
                      MAX_DISANG_GROUPS);
    for (int g = 0; g < MAX_DISANG_GROUPS; g++) {
        const int is_group = g < made->group_count && card->iat.entry[g].number < 0;
        int size = 0;
        TRY(measure(&card->igr[g], "igr", g + 1, &size, error));
        if (is_group && size == 0)
            return REFUSE("iat(%d) is negative, which stands for a group, but igr%d names no atom", g + 1,
                          g + 1);
        if (!is_group && size > 0)
            return REFUSE("igr%d would have no effect, since iat(%d) is not -1", g + 1, g + 1);
        made->atom_count += made->group_size[g] = is_group ? size : g < made->group_count;
    }
    return BW_OK;
}

static bw_status find_atom(const RstCard *card, const DisangHost *host, const struct RstEntry *entry,
                           int *atom, Error *error)
{
    const char *name = entry->name.text;
    if (card->iresid && !*name)
        return REFUSE("iresid=1, but atnam or grnam gives no name for the atom of residue %d", entry->number);
    if (card->iresid || (card->restraint.text && *name)) {
        *atom = entry->number > 0 ? host->find_atom(host->context, entry->number - 1, name) : -1;
        return *atom >= 0 ? BW_OK : REFUSE("there is no atom %s in a residue %d", name, entry->number);
    }
    if (*name)
        return REFUSE("the name %s would have no effect, since iresid=0. Each &rst needs its own iresid=1.",
                      name);
    *atom = entry->number - 1;
    if (*atom < 0 || *atom >= host->atom_count)
        return REFUSE("there is no atom %d; the atoms are 1 to %d", entry->number, host->atom_count);
    return BW_OK;
}

/* As in sander, an atom counts once in a group. Returns the new size. */
static int drop_repeats(int *atom, int count)
{
    int kept = 0;
    qsort(atom, (size_t)count, sizeof *atom, compare_ints);
    for (int k = 0; k < count; k++)
        if (kept == 0 || atom[k] != atom[kept - 1])
            atom[kept++] = atom[k];
    return kept;
}

static bw_status find_atoms(const RstCard *card, const DisangHost *host, DisangRestraint *made, int *atom,
                            Error *error)
{
    const NmrKind kind = made->restraint.kind;
    for (int g = 0; g < made->group_count; atom += made->group_size[g++]) {
        const struct RstEntry *entry =
            card->iat.entry[g].number < 0 ? card->igr[g].entry : card->iat.entry + g;
        double mass = 0;
        for (int k = 0; k < made->group_size[g]; k++) {
            TRY(find_atom(card, host, entry + k, atom + k, error));
            mass = (kind == NMR_R6_DISTANCE ? 0 : mass) + host->mass[atom[k]];
            if (!(mass > 0) && (kind == NMR_R6_DISTANCE || k + 1 == made->group_size[g]))
                return REFUSE("atom %d is an extra point or has no mass. Restrain a real atom.", atom[k] + 1);
        }
        const int size = drop_repeats(atom, made->group_size[g]);
        made->atom_count -= made->group_size[g] - size;
        made->group_size[g] = size;
        const int joins_last = kind == NMR_DISTANCE_SUM ? g % 2 : g > 0;
        if (joins_last && made->group_size[g] == 1 && made->group_size[g - 1] == 1 && atom[0] == atom[-1])
            return REFUSE("atom %d is joined to itself", atom[0] + 1);
    }
    return BW_OK;
}

static bw_status choose_kind(const RstCard *card, DisangRestraint *made, Error *error)
{
    NmrRestraint *restraint = &made->restraint;
    const RstInherited *kept = &card->kept;
    const int count = made->group_count, averages = kept->ir6 && made->atom_count > count;
    int weights = 0;
    for (int k = 0; k < NMR_MOST_PAIRS; k++)
        if ((restraint->weight[k] = card->rstwt[k]) != 0)
            weights = k + 1;
    if (weights > 0 && (count < 4 || count % 2 || 2 * weights > count))
        return REFUSE(
            "rstwt has %d weights, but iat has %d atoms; a sum takes 4, 6 or 8, two for each weight", weights,
            count);
    if (weights > 0 && averages)
        return REFUSE("ir6=1 with rstwt is not supported; set ir6=0 for centres of mass");
    if (weights == 0 && count > 4)
        return REFUSE("iat has %d atoms and there is no rstwt: angles between planes are not supported",
                      count);
    restraint->kind = weights > 0  ? NMR_DISTANCE_SUM
                      : count == 4 ? NMR_TORSION
                      : count == 3 ? NMR_ANGLE
                      : averages   ? NMR_R6_DISTANCE
                                   : NMR_DISTANCE;
    for (int axis = 0; axis < 3; axis++)
        restraint->flags |= kept->fxyz[axis] ? 0 : NMR_WITHOUT_X << axis;
    if (restraint->flags == NMR_WITHOUT_AXES)
        return REFUSE("fxyz=0,0,0 leaves no axis");
    if (restraint->flags && restraint->kind != NMR_DISTANCE)
        return REFUSE("fxyz, which a &rst inherits, is only for plain distances. Set fxyz=1,1,1 here.");
    restraint->flags |= kept->ialtd && count == 2 ? NMR_LEVELS_OFF : 0;
    made->shows_axes = kept->outxyz && restraint->kind == NMR_DISTANCE;
    return BW_OK;
}

static void set_well(double *well, double r1, double middle, double r4, double k)
{
    well[0] = r1;
    well[1] = well[2] = middle;
    well[3] = r4;
    well[4] = well[5] = k;
}

/* `end` is 1 for the keys that end in a. */
static bw_status apply_shorthand(RstCard *card, NmrKind kind, int end, Error *error)
{
    const double r0 = isnan(card->r0[end]) ? 0 : card->r0[end], k0 = card->k0[end];
    if (isnan(k0))
        return isnan(card->r0[end])
                   ? BW_OK
                   : REFUSE("r0%s needs k0%s in the same &rst", end ? "a" : "", end ? "a" : "");
    if (kind == NMR_TORSION)
        set_well(card->kept.well[end], r0 - 180, r0, r0 + 180, k0);
    else if (kind == NMR_ANGLE)
        set_well(card->kept.well[end], 0, r0, 180, k0);
    else
        set_well(card->kept.well[end], r0 >= 0 ? 0 : r0 - DISTANCE_REACH, r0, r0 + DISTANCE_REACH, k0);
    return BW_OK;
}

static bw_status convert_well(const double *given, NmrKind kind, const char *ending, NmrWell *well,
                              Error *error)
{
    const double unit = kind == NMR_ANGLE || kind == NMR_TORSION ? PI / 180 : 1;
    *well = (NmrWell){given[0] * unit, given[1] * unit, given[2] * unit, given[3] * unit, given[4], given[5]};
    if (!nmr_well_is_ordered(well))
        return REFUSE("r1%s to r4%s are %g, %g, %g and %g; they may not decrease", ending, ending, given[0],
                      given[1], given[2], given[3]);
    return BW_OK;
}

/* sander fills in only what was not given, and would obey a second target or force constant. */
static bw_status check_steered_well(const RstInherited *kept, Error *error)
{
    const double *first = kept->well[0], *last = kept->well[1];
    const struct {
        const char *key, *model;
        double given, expected;
    } same[] = {{"r3", "r2", first[2], first[1]},
                {"r3a", "r2a", last[2], last[1]},
                {"rk3", "rk2", first[5], first[4]},
                {"rk2a", "rk2", last[4], first[4]},
                {"rk3a", "rk2", last[5], first[4]}};
    if (first[4] == 0)
        return REFUSE("jar=1 steers this restraint with the force constant rk2, which is 0");
    for (size_t k = 0; k < sizeof same / sizeof *same; k++)
        if (same[k].given != 0 && same[k].given != same[k].expected)
            return REFUSE("jar=1 moves one parabola, so %s must equal %s or be left out", same[k].key,
                          same[k].model);
    return kept->ninc > 1 ? REFUSE("jar=1 moves its target at every step, so it takes no ninc") : BW_OK;
}

static bw_status steer(RstCard *card, const Mdin *mdin, NmrRestraint *restraint, Error *error)
{
    if (!card->gives_r2a && isnan(card->k0[1]))
        return REFUSE("jar=1 steers this restraint from r2 to r2a, but it has no r2a");
    if (card->nstep1 || card->nstep2)
        return REFUSE("jar=1 steers this restraint over the whole run, so it takes no nstep1 or nstep2");
    TRY(check_steered_well(&card->kept, error));
    for (int end = 0; end < 2; end++) {
        const double target = card->kept.well[end][1];
        double well[6] = {0};
        set_well(well, target - STEERED_REACH, target, target + STEERED_REACH, card->kept.well[0][4]);
        TRY(convert_well(well, restraint->kind, "", end ? &restraint->last_well : &restraint->well, error));
        for (int k = 0; k < 6; k++) /* for the next &rst to inherit */
            if (card->kept.well[end][k] == 0)
                card->kept.well[end][k] = well[k];
    }
    restraint->flags |= NMR_STEERED;
    restraint->last_step = mdin->nstlim;
    return BW_OK;
}

static bw_status schedule(const RstCard *card, const Mdin *mdin, NmrRestraint *restraint, Error *error)
{
    const int varies = card->ifvari && card->nstep2 > 0;
    TRY(convert_well(card->kept.well[0], restraint->kind, "", &restraint->well, error));
    TRY(convert_well(card->kept.well[varies], restraint->kind, "a", &restraint->last_well, error));
    if (card->nstep2 > 0 && card->nstep2 < card->nstep1)
        return REFUSE("the restraint ends at nstep2=%d, before it begins at nstep1=%d", card->nstep2,
                      card->nstep1);
    if (card->ifvari && !varies)
        return REFUSE("ifvari=%d needs nstep2, the step at which r1a to rk3a are reached", card->ifvari);
    if (mdin->imin && (varies || card->nstep1 > 0 || (card->nstep2 > 0 && card->nstep2 < mdin->maxcyc)))
        return REFUSE("nstep1, nstep2 and ifvari are not supported in a minimisation, whose energy must not "
                      "change on the way");
    if (varies && card->kept.imult &&
        !(can_be_geometric(restraint->well.k2, restraint->last_well.k2) &&
          can_be_geometric(restraint->well.k3, restraint->last_well.k3)))
        return REFUSE("imult=1, which a &rst inherits, needs rk2, rk3, rk2a and rk3a above 0");
    restraint->flags |= varies && card->kept.imult ? NMR_GEOMETRIC : 0;
    restraint->first_step = card->nstep1;
    restraint->last_step = card->nstep2;
    restraint->stride = card->kept.ninc;
    return BW_OK;
}

bw_status rst_card_deliver(RstCard *card, const Mdin *mdin, int is_first, const DisangHost *host,
                           Error *error)
{
    DisangRestraint made = {0};
    if (card->ifntyp || card->iconstr)
        return REFUSE("%s, which bornwald does not support",
                      card->ifntyp ? "ifntyp asks for a time average" : "iconstr asks for a constraint");
    if (card->restraint.text)
        TRY(rst_card_spell_out(card, error));
    TRY(count_atoms(card, &made, error));
    TRY(choose_kind(card, &made, error));
    TRY(apply_shorthand(card, made.restraint.kind, 0, error));
    TRY(apply_shorthand(card, made.restraint.kind, 1, error));
    TRY(is_first && mdin->jar ? steer(card, mdin, &made.restraint, error)
                              : schedule(card, mdin, &made.restraint, error));
    int *atom = allocate((size_t)made.atom_count, sizeof *atom, error);
    bw_status status = atom ? find_atoms(card, host, &made, atom, error) : BW_ERROR_MEMORY;
    made.atom = atom;
    if (status == BW_OK)
        status = host->take(host->context, &made, error);
    free(atom);
    return status;
}
