#include "gb/radius_check.h"

#include <stdio.h>
#include <string.h>

#include "gb/model.h"

#define SMALL_RADIUS 0.7
#define LARGE_RADIUS 3.0
#define LARGE_SCREEN 1.5
/* Keeps squares of radii far inside the range of a float. */
#define RADIUS_LIMIT 1e4

typedef struct Check {
    const Topology *topology;
    const Settings *settings;
    GbModel model;
    int igb;
} Check;

typedef int (*Rule)(const Check *check, int atom);

/* The atoms that break a rule. */
typedef struct Offenders {
    int count, first;
    AtomDescription name; /* of the first */
    char others[64];      /* a sentence that counts the rest, or nothing */
} Offenders;

static Offenders find_offenders(const Check *check, Rule broken)
{
    Offenders found = {0};
    for (int atom = 0; atom < check->topology->atom_count; atom++)
        if (broken(check, atom) && found.count++ == 0)
            found.first = atom;
    if (found.count > 0)
        found.name = topology_describe_atom(check->topology, found.first);
    if (found.count > 1)
        (void)snprintf(found.others, sizeof found.others, " %d more %s.", found.count - 1,
                       found.count == 2 ? "atom has such a value" : "atoms have such values");
    return found;
}

static const char *customary_set(int igb)
{
    switch (igb) {
    case 1:
        return "mbondi";
    case 7:
        return "bondi";
    case 8:
        return "mbondi3";
    default:
        return "mbondi2";
    }
}

static int radius_is_absurd(const Check *check, int atom)
{
    return !(fabs(check->topology->gb_radius[atom]) < RADIUS_LIMIT);
}

/* In single precision, so that both back ends refuse the same radii. */
static int radius_has_no_core(const Check *check, int atom)
{
    return (float)check->topology->gb_radius[atom] <= (float)check->model.offset;
}

static int radius_is_off_table(const Check *check, int atom)
{
    return check->model.neck_scale > 0 && gb_neck_row(check->topology->gb_radius[atom]) < 0;
}

static int screen_is_absurd(const Check *check, int atom)
{
    const Topology *topology = check->topology;
    return !check->model.screens_by_element &&
           !(fabs(topology->gb_screen[atom] * topology->gb_radius[atom]) < RADIUS_LIMIT);
}

static int suspicion(const Check *check, int atom)
{
    const double radius = check->topology->gb_radius[atom];
    const double screen = check->model.screens_by_element ? 1 : check->topology->gb_screen[atom];
    return (radius < SMALL_RADIUS ? SUSPECT_SMALL_RADIUS : 0) |
           (radius > LARGE_RADIUS ? SUSPECT_LARGE_RADIUS : 0) |
           (screen <= 0 || screen > LARGE_SCREEN ? SUSPECT_SCREEN : 0);
}

static bw_status check_presence(const Check *check, Error *error)
{
    const Topology *topology = check->topology;
    if (!topology->gb_radius || (!topology->gb_screen && !check->model.screens_by_element))
        return FAIL(error, BW_ERROR_INPUT,
                    "%s has no GB %s, nor has any other atom; igb=%d needs one for each. ParmEd's "
                    "\"changeRadii %s\" sets a standard set.%s%s",
                    topology_describe_atom(topology, 0).text,
                    topology->gb_radius ? "screening factor (SCREEN)" : "radius (RADII)", check->igb,
                    customary_set(check->igb), *topology->file_warning ? " " : "", topology->file_warning);
    if (check->model.screens_by_element && !topology->atomic_number)
        return FAIL(error, BW_ERROR_INPUT,
                    "the system has no atomic numbers; igb=%d takes its screening factors from the elements. "
                    "Give the atomic numbers, or use igb=1, 2 or 5.",
                    check->igb);
    return BW_OK;
}

static bw_status check_radius_rule(const Check *check, Rule broken, const char *need, Error *error)
{
    const Offenders found = find_offenders(check, broken);
    if (found.count == 0)
        return BW_OK;
    return FAIL(
        error, BW_ERROR_INPUT,
        "%s has GB radius %.6g A; igb=%d needs %s.%s ParmEd's \"changeRadii %s\" sets a standard set.",
        found.name.text, check->topology->gb_radius[found.first], check->igb, need, found.others,
        customary_set(check->igb));
}

static bw_status check_values(const Check *check, Error *error)
{
    char need[64] = "";
    (void)snprintf(need, sizeof need, "more than its offset, %g A", check->model.offset);
    TRY(check_radius_rule(check, radius_is_absurd, "a finite radius, under 10000 A", error));
    TRY(check_radius_rule(check, radius_has_no_core, need, error));
    TRY(check_radius_rule(check, radius_is_off_table,
                          "a radius between 0.975 and 2.025 A, the range of its neck table", error));
    const Offenders found = find_offenders(check, screen_is_absurd);
    if (found.count == 0)
        return BW_OK;
    return FAIL(
        error, BW_ERROR_INPUT,
        "%s has GB screening factor %.6g; igb=%d needs a finite factor, which keeps the screened radius "
        "under 10000 A.%s ParmEd's \"changeRadii %s\" sets standard radii and screening factors.",
        found.name.text, check->topology->gb_screen[found.first], check->igb, found.others,
        customary_set(check->igb));
}

/* A sphere that the cutoff slices must be a distant one: r > rgbmax - s >= 4 s. */
static bw_status check_radius_cutoff(const Check *check, Error *error)
{
    int widest = 0;
    double screen = 0;
    for (int atom = 0; atom < check->topology->atom_count; atom++) {
        const double own = gb_atom(check->topology, check->settings, atom).screen;
        if (own > screen) {
            screen = own;
            widest = atom;
        }
    }
    if (check->model.radius_cutoff >= 5 * screen)
        return BW_OK;
    return FAIL(error, BW_ERROR_INPUT,
                "%s has GB radius %.6g A, and a screened radius of %.4g A; rgbmax is %g A, but must be five "
                "times the largest screened radius. Set rgbmax to %.0f or more, or correct the radius.",
                topology_describe_atom(check->topology, widest).text, check->topology->gb_radius[widest],
                screen, check->model.radius_cutoff, ceil(5 * screen));
}

static void warn_of_odd_values(const Check *check, char *text, size_t size)
{
    const Offenders found = find_offenders(check, suspicion);
    if (found.count == 0)
        return;
    if (suspicion(check, found.first) == SUSPECT_SCREEN)
        (void)snprintf(text, size,
                       "%s has GB screening factor %.6g; usual ones are positive and at most %g.%s "
                       "\"bornwald radii\" lists the suspects.",
                       found.name.text, check->topology->gb_screen[found.first], LARGE_SCREEN, found.others);
    else
        (void)snprintf(text, size,
                       "%s has GB radius %.6g A; usual ones lie between %g and %g A.%s "
                       "\"bornwald radii\" lists the suspects.",
                       found.name.text, check->topology->gb_radius[found.first], SMALL_RADIUS, LARGE_RADIUS,
                       found.others);
}

/* tleap and ParmEd put a set's short name in brackets: "modified Bondi radii (mbondi)". */
static int names_set(const char *description, const char *set)
{
    char bracketed[16] = "";
    (void)snprintf(bracketed, sizeof bracketed, "(%s)", set);
    return strstr(description, bracketed) != NULL || strcmp(description, set) == 0;
}

static void warn_of_unsuited_set(const Check *check, char *text, size_t size)
{
    static const char *const SETS[] = {"bondi", "mbondi", "mbondi2", "mbondi3", "amber6"};
    const char *set = NULL;
    for (size_t n = 0; n < sizeof SETS / sizeof SETS[0]; n++)
        if (names_set(check->topology->radius_set, SETS[n]))
            set = SETS[n];
    if (!set || strcmp(set, customary_set(check->igb)) == 0)
        return;
    const int also_fitted =
        check->igb == 1 ? strcmp(set, "amber6") == 0 : check->igb <= 5 && strcmp(set, "bondi") == 0;
    if (!also_fitted)
        (void)snprintf(text, size,
                       "the GB radii are the %s set, but igb=%d is meant for %s. ParmEd's \"changeRadii %s\" "
                       "changes them.",
                       set, check->igb, customary_set(check->igb), customary_set(check->igb));
}

bw_status gb_check_radii(const Topology *topology, const Settings *settings, RadiusWarnings *warnings,
                         int *suspect, Error *error)
{
    const Check check = {topology, settings, gb_model(settings), settings->gb.model};
    if (warnings)
        warnings->odd_values[0] = warnings->unsuited_set[0] = '\0';
    if (suspect)
        memset(suspect, 0, (size_t)topology->atom_count * sizeof *suspect);
    if (!check.model.has_born_radii)
        return BW_OK;
    TRY(check_presence(&check, error));
    TRY(check_values(&check, error));
    TRY(check_radius_cutoff(&check, error));
    for (int atom = 0; suspect && atom < topology->atom_count; atom++)
        suspect[atom] = suspicion(&check, atom);
    if (warnings) {
        warn_of_odd_values(&check, warnings->odd_values, sizeof warnings->odd_values);
        warn_of_unsuited_set(&check, warnings->unsuited_set, sizeof warnings->unsuited_set);
    }
    return BW_OK;
}
