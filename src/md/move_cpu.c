/* The integrators and constraints on the CPU. A fault names the lowest atom, whichever thread met it. */
#include <limits.h>

#include "md/engine_cpu.h"

enum {
    NO_ATOM = INT_MAX
};

static int lower(int a, int b)
{
    return a < b ? a : b;
}

static int is_middle(const EngineCpu *cpu)
{
    return cpu->settings->dynamics.scheme == SCHEME_MIDDLE;
}

/* The middle integrator's first and last stage: the kick, or the velocity after the move, along the
 * constraints. */
static void set_middle_velocities(EngineCpu *cpu, int has_moved)
{
    const ConstraintGroups *groups = &cpu->velocity_groups;
#pragma omp parallel num_threads(cpu->threads)
    {
#pragma omp for
        for (int i = 0; i < cpu->topology->atom_count; i++)
            if (is_home(cpu->home, i))
                cpu->next_velocity[i] =
                    has_moved
                        ? middle_velocity(&cpu->leapfrog, cpu->move[i], cpu->thermal_change[i])
                        : middle_kick(&cpu->leapfrog, cpu->velocity[i], cpu->force[i], cpu->inverse_mass[i]);
#pragma omp for
        for (int n = 0; n < groups->coupled_count; n++)
            if (is_home(cpu->home, groups->coupled_atom[groups->coupled[n].first_atom]))
                constraints_project(groups->constraint + groups->coupled[n].first_constraint,
                                    groups->coupled[n].constraint_count, cpu->next.position,
                                    cpu->next_velocity);
    }
}

/* This and the functions below return the atom at fault, or NO_ATOM. */
static int move_freely(EngineCpu *cpu, int i, double temperature)
{
    const Leapfrog *leapfrog = &cpu->leapfrog;
    const double weight = cpu->inverse_mass[i];
    const DVec noise =
        langevin_noise(leapfrog, cpu->settings->dynamics.seed, cpu->state.step, i, temperature, weight);
    DVec *velocity = &cpu->next_velocity[i];
    if (is_middle(cpu)) {
        cpu->thermal_change[i] = dvec_sub(middle_thermostat(leapfrog, *velocity, noise), *velocity);
        *velocity = dvec_add_scaled(*velocity, cpu->thermal_change[i], 0.5);
    } else {
        *velocity = leapfrog_velocity(leapfrog, cpu->velocity[i], cpu->force[i], weight, noise);
    }
    cpu->move[i] = dvec_scale(*velocity, leapfrog->step);
    return move_is_sane(cpu->move[i]) ? NO_ATOM : i;
}

static DVec bond_between(const EngineCpu *cpu, int from, int to)
{
    return dvec_sub(cpu->next.position[to], cpu->next.position[from]);
}

static void set_constrained_move(EngineCpu *cpu, int i, DVec move)
{
    cpu->move[i] = move;
    cpu->next_velocity[i] = dvec_scale(move, cpu->leapfrog.inverse_step);
}

static int constrain_water(EngineCpu *cpu, const Water *water)
{
    const int *atom = water->atom;
    DVec move[3] = {cpu->move[atom[0]], cpu->move[atom[1]], cpu->move[atom[2]]};
    const int solved = settle(&cpu->groups.water_shape[water->shape], bond_between(cpu, atom[0], atom[1]),
                              bond_between(cpu, atom[0], atom[2]), &move[0], &move[1], &move[2]);
    for (int k = 0; k < 3; k++)
        set_constrained_move(cpu, atom[k], move[k]);
    return solved ? NO_ATOM : atom[0];
}

static int constrain_shake_cluster(EngineCpu *cpu, const ShakeCluster *shake_cluster)
{
    ShakeClusterVectors bond = {0}, move = {0};
    DVec *const bonds[] = {&bond.a, &bond.b, &bond.c}, *const moves[] = {&move.a, &move.b, &move.c};
    for (int p = 0; p < SHAKE_CLUSTER_PARTNERS && shake_cluster->partner[p] >= 0; p++) {
        *bonds[p] = bond_between(cpu, shake_cluster->centre, shake_cluster->partner[p]);
        *moves[p] = cpu->move[shake_cluster->partner[p]];
    }
    DVec centre = cpu->move[shake_cluster->centre];
    const int solved = shake_cluster_solve(&shake_cluster->shape, &bond,
                                           cpu->settings->dynamics.constraint_tolerance, &centre, &move);
    set_constrained_move(cpu, shake_cluster->centre, centre);
    for (int p = 0; p < SHAKE_CLUSTER_PARTNERS && shake_cluster->partner[p] >= 0; p++)
        set_constrained_move(cpu, shake_cluster->partner[p], *moves[p]);
    return solved ? NO_ATOM : shake_cluster->centre;
}

static int constrain_coupled(EngineCpu *cpu, const CoupledConstraints *coupled)
{
    const ShakeConstraint *constraints = cpu->groups.constraint + coupled->first_constraint;
    int unsatisfied = constraints[0].atom[0];
    for (int sweep = 0; sweep < SHAKE_MAX_SWEEPS && unsatisfied != NO_ATOM; sweep++) {
        unsatisfied = NO_ATOM;
        for (int k = 0; k < coupled->constraint_count; k++) {
            const int i = constraints[k].atom[0], j = constraints[k].atom[1];
            const ShakeOutcome outcome =
                shake_update(&constraints[k], bond_between(cpu, i, j),
                             cpu->settings->dynamics.constraint_tolerance, &cpu->move[i], &cpu->move[j]);
            if (outcome == SHAKE_FAILED)
                return i;
            if (outcome == SHAKE_CORRECTED)
                unsatisfied = i;
        }
    }
    const int *atom = cpu->groups.coupled_atom + coupled->first_atom;
    for (int k = 0; k < coupled->atom_count; k++)
        set_constrained_move(cpu, atom[k], cpu->move[atom[k]]);
    return unsatisfied;
}

Fault move_atoms(EngineCpu *cpu, double temperature)
{
    const ConstraintGroups *groups = &cpu->groups;
    const int atom_count = cpu->topology->atom_count;
    int runaway = NO_ATOM, unsolved = NO_ATOM;
    if (is_middle(cpu))
        set_middle_velocities(cpu, 0);
#pragma omp parallel for num_threads(cpu->threads) reduction(min : runaway)
    for (int i = 0; i < atom_count; i++)
        if (is_home(cpu->home, i))
            runaway = lower(runaway, move_freely(cpu, i, temperature));
    if (runaway != NO_ATOM)
        return (Fault){FAULT_MOTION, runaway, 0};

#pragma omp parallel num_threads(cpu->threads) reduction(min : unsolved)
    {
#pragma omp for schedule(dynamic) nowait
        for (int n = 0; n < groups->coupled_count; n++)
            if (is_home(cpu->home, groups->coupled_atom[groups->coupled[n].first_atom]))
                unsolved = lower(unsolved, constrain_coupled(cpu, &groups->coupled[n]));
#pragma omp for nowait
        for (int s = 0; s < groups->shake_cluster_count; s++)
            if (is_home(cpu->home, groups->shake_cluster[s].centre))
                unsolved = lower(unsolved, constrain_shake_cluster(cpu, &groups->shake_cluster[s]));
#pragma omp for
        for (int w = 0; w < groups->water_count; w++)
            if (is_home(cpu->home, groups->water[w].atom[0]))
                unsolved = lower(unsolved, constrain_water(cpu, &groups->water[w]));
#pragma omp for
        for (int i = 0; i < atom_count; i++)
            if (is_home(cpu->home, i))
                cpu->next.position[i] = dvec_add(cpu->next.position[i], cpu->move[i]);
    }
    if (is_middle(cpu) && unsolved == NO_ATOM)
        set_middle_velocities(cpu, 1);
    return unsolved == NO_ATOM ? (Fault){FAULT_NONE, -1, 0} : (Fault){FAULT_CONSTRAINT, unsolved, 0};
}
