/* LAMMPS as a host. It runs LAMMPS input files in turn. From --cpu or --gpus on, bornwald computes the
 * Coulomb and Lennard-Jones terms through `fix external`, and LAMMPS does the rest. See docs/lammps.md.
 *
 *     mpirun -np 4 host in.system [--cpu | --gpus PER_HOST] in.nve */
#define LAMMPS_LIB_MPI
#include <bornwald_mpi.h>
#include <lammps/library.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *lammps;
static bw_distributed *shared;
static bw_error error;
static int rank;
static double last_cell[6];

static void stop(const char *message)
{
    (void)fprintf(stderr, "host: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(bw_status status)
{
    if (status != BW_OK)
        stop(error.message);
}

/* A LAMMPS that was built with exceptions returns after an error; any other ends the job itself. */
static void check_lammps(void)
{
    if (lammps_get_last_error_message(lammps, error.message, sizeof error.message))
        stop(error.message);
}

static void *allocate(size_t count, size_t size)
{
    void *items = calloc(count + 1, size);
    if (!items)
        stop("out of memory");
    return items;
}

/* ---- What LAMMPS knows of the system. All ranks make these calls. ---- */

/* Of the name and, unless it is 0, the number: 1 gives sigma1. */
static double variable(const char *name, int number)
{
    char command[80];
    (void)snprintf(command, sizeof command, "variable bornwald_value equal v_%s%.0d", name, number);
    lammps_command(lammps, command);
    double *copy = lammps_extract_variable(lammps, "bornwald_value", NULL);
    check_lammps();
    const double value = *copy;
    lammps_free(copy);
    return value;
}

/* LAMMPS and bornwald both lay a along x and b in the xy plane. */
static void get_cell(double *cell)
{
    double low[3], high[3], xy = 0, yz = 0, xz = 0;
    int is_periodic[3], changes = 0;
    lammps_extract_box(lammps, low, high, &xy, &yz, &xz, is_periodic, &changes);
    if (!is_periodic[0] || !is_periodic[1] || !is_periodic[2])
        stop("the box must be periodic along all three axes");
    const double degrees = 180 / acos(-1), y = high[1] - low[1], z = high[2] - low[2];
    cell[0] = high[0] - low[0];
    cell[1] = hypot(xy, y);
    cell[2] = sqrt(xz * xz + yz * yz + z * z);
    cell[3] = degrees * acos((xy * xz + y * yz) / (cell[1] * cell[2]));
    cell[4] = degrees * acos(xz / cell[2]);
    cell[5] = degrees * acos(xy / cell[1]);
}

/* LAMMPS's Coulomb constant is 3.5e-5 larger than AMBER's, so the charges bring their own. */
static void set_charges(bw_system *system, int atoms)
{
    double *charge = allocate((size_t)atoms, sizeof *charge);
    lammps_gather_atoms(lammps, "q", 1, 1, charge);
    const double factor = sqrt(*(double *)lammps_extract_global(lammps, "qqr2e"));
    for (int i = 0; i < atoms; i++)
        charge[i] *= factor;
    check(bw_system_set_atom_reals(system, BW_ATOM_AMBER_CHARGE, atoms, charge, &error));
    free(charge);
}

static void set_lennard_jones(bw_system *system, int atoms)
{
    const int types = lammps_extract_setting(lammps, "ntypes");
    const size_t entries = (size_t)types * (size_t)types;
    double *a = allocate(2 * entries, sizeof *a), *b = a + entries;
    for (int i = 0; i < types; i++)
        for (int j = 0; j < types; j++) {
            const double epsilon = sqrt(variable("epsilon", i + 1) * variable("epsilon", j + 1));
            const double sigma = (variable("sigma", i + 1) + variable("sigma", j + 1)) / 2;
            a[i * types + j] = 4 * epsilon * pow(sigma, 12);
            b[i * types + j] = 4 * epsilon * pow(sigma, 6);
        }
    check(bw_system_set_lj(system, types, a, b, &error));
    int *type = allocate((size_t)atoms, sizeof *type);
    lammps_gather_atoms(lammps, "type", 0, 1, type);
    for (int i = 0; i < atoms; i++)
        if (--type[i] < 0)
            stop("the atom IDs must be 1, 2, 3 and so on, without gaps");
    check(bw_system_set_atom_ints(system, BW_ATOM_LJ_TYPE, atoms, type, &error));
    free(type);
    free(a);
}

static bw_options *make_options(void)
{
    bw_options *options = NULL;
    check(bw_options_create(&options, &error));
    check(bw_options_set_real(options, BW_OPTION_CUTOFF, variable("cutoff", 0), &error));
    check(bw_options_set_real(options, BW_OPTION_PME_DIRECT_TOLERANCE, variable("pme_tolerance", 0), &error));
    check(bw_options_set_int(options, BW_OPTION_PME_ORDER, (int)variable("pme_order", 0), &error));
    for (int key = BW_OPTION_PME_GRID_X; key <= BW_OPTION_PME_GRID_Z; key++)
        check(bw_options_set_int(options, key, (int)variable("pme_grid", 0), &error));
    /* LAMMPS does none of these by default. */
    check(bw_options_set_int(options, BW_OPTION_TAIL_CORRECTION, 0, &error));
    check(bw_options_set_int(options, BW_OPTION_REMOVE_NET_FORCE, 0, &error));
    check(bw_options_set_int(options, BW_OPTION_SPREAD_NET_CHARGE, 0, &error));
    return options;
}

/* ---- special_bonds ---- */

typedef struct BondGraph {
    int *first, *next; /* each atom's list of the ends of bonds; 0 ends it */
    int *partner;      /* of each end */
    int *distance;     /* in bonds, from the atom at hand; 0: not reached */
    int *reached;
} BondGraph;

/* Lists the pairs that are from `nearest` to 3 bonds apart by their shortest path, unless `pairs` is NULL,
 * and returns their number. */
static int find_pairs(const BondGraph *graph, int atoms, int nearest, int (*pairs)[2])
{
    int count = 0;
    for (int i = 0; i < atoms; i++) {
        int end = 1;
        graph->reached[0] = i;
        for (int k = 0; k < end && graph->distance[graph->reached[k]] < 3; k++)
            for (int link = graph->first[graph->reached[k]]; link; link = graph->next[link]) {
                const int j = graph->partner[link];
                if (j != i && graph->distance[j] == 0) {
                    graph->distance[j] = graph->distance[graph->reached[k]] + 1;
                    graph->reached[end++] = j;
                }
            }
        for (int k = 1; k < end; k++) {
            const int j = graph->reached[k], is_wanted = j > i && graph->distance[j] >= nearest;
            if (is_wanted && pairs) {
                pairs[count][0] = i;
                pairs[count][1] = j;
            }
            count += is_wanted;
            graph->distance[j] = 0;
        }
    }
    return count;
}

/* 1-4 pairs are excluded too, and come back scaled. bornwald joins wrapped molecules along the exclusions. */
static void set_special_pairs(bw_system *system, int atoms)
{
    const size_t bonds = (size_t) * (int64_t *)lammps_extract_global(lammps, "nbonds");
    int(*bond)[3] = allocate(bonds, sizeof *bond); /* its type and two atom IDs */
    lammps_gather_bonds(lammps, bond);
    int *per_atom = allocate(3 * (size_t)atoms, sizeof(int)), *per_end = allocate(4 * bonds + 2, sizeof(int));
    const BondGraph graph = {.first = per_atom,
                             .distance = per_atom + atoms,
                             .reached = per_atom + 2 * (size_t)atoms,
                             .next = per_end,
                             .partner = per_end + 2 * bonds + 1};
    for (int link = 1; link <= 2 * (int)bonds; link++) {
        const int *ends = bond[(link - 1) / 2] + 1, atom = ends[link % 2] - 1;
        graph.partner[link] = ends[1 - link % 2] - 1;
        graph.next[link] = graph.first[atom];
        graph.first[atom] = link;
    }

    int(*pairs)[2] = allocate((size_t)find_pairs(&graph, atoms, 1, NULL), sizeof *pairs);
    check(bw_system_set_exclusions(system, find_pairs(&graph, atoms, 1, pairs), *pairs, &error));
    const int count = find_pairs(&graph, atoms, 3, pairs);
    const double coulomb14 = variable("coulomb14", 0), lj14 = variable("lj14", 0);
    double *coulomb = allocate(2 * (size_t)count, sizeof *coulomb), *lj = coulomb + count;
    for (int k = 0; k < count; k++) {
        coulomb[k] = coulomb14;
        lj[k] = lj14;
    }
    check(bw_system_set_pairs_14(system, count, *pairs, coulomb, lj, &error));
    free(coulomb);
    free(pairs);
    free(per_end);
    free(per_atom);
    free(bond);
}

/* ---- The force call ---- */

/* Every rank calls it at every step, with the atoms that it owns. LAMMPS's vectors lie in one block. */
static void compute_forces(void *unused, int64_t step, int count, int *ids, double **positions,
                           double **forces)
{
    (void)unused;
    (void)step;
    double cell[6], terms[BW_ENERGY_COUNT], virial[9], energy = 0;
    int has_changed = 0;
    get_cell(cell);
    for (int k = 0; k < 6; k++) {
        has_changed |= cell[k] != last_cell[k];
        last_cell[k] = cell[k];
    }
    if (has_changed)
        check(bw_distributed_set_cell(shared, cell, &error));
    /* Atom IDs count from 1, as in Fortran. */
    check(bw_distributed_compute_fortran(shared, count, ids, count ? *positions : NULL,
                                         count ? *forces : NULL, BW_WANT_ENERGY | BW_WANT_VIRIAL, &error));

    check(bw_distributed_get_energies(shared, BW_ENERGY_COUNT, terms, &error));
    for (int term = 0; term < BW_ENERGY_COUNT; term++)
        energy += terms[term];
    lammps_fix_external_set_energy_global(lammps, "bornwald", energy);
    lammps_fix_external_set_vector(lammps, "bornwald", 1, terms[BW_ENERGY_LJ] + terms[BW_ENERGY_LJ_14]);
    lammps_fix_external_set_vector(lammps, "bornwald", 2,
                                   terms[BW_ENERGY_COULOMB] + terms[BW_ENERGY_COULOMB_14]);

    /* LAMMPS's virial is the sum of r f, as xx, yy, zz, xy, xz, yz, and bornwald's is -1/2 of that. */
    check(bw_distributed_get_virial(shared, virial, &error));
    double sum[6] = {virial[0], virial[4], virial[8], virial[1], virial[2], virial[5]};
    for (int k = 0; k < 6; k++)
        sum[k] *= -2;
    lammps_fix_external_set_virial_global(lammps, "bornwald", sum);
}

static void hand_over(int device)
{
    const int atoms = (int)lammps_get_natoms(lammps);
    if (shared || atoms == 0 || lammps_extract_setting(lammps, "q_flag") != 1 ||
        strcmp(lammps_extract_global(lammps, "units"), "real") != 0)
        stop("give --cpu or --gpus once, after a file that makes atoms with charges in \"units real\"");
    bw_system *system = NULL;
    bw_team *team = NULL;
    bw_options *options = make_options();
    check(bw_system_create(atoms, &system, &error));
    set_charges(system, atoms);
    set_lennard_jones(system, atoms);
    set_special_pairs(system, atoms);
    get_cell(last_cell);
    check(bw_team_create(MPI_COMM_WORLD, &team, &error));
    check(bw_distributed_create(team, system, options, last_cell, device, &shared, &error));
    bw_team_destroy(team);
    bw_options_destroy(options);
    bw_system_destroy(system);

    /* Without a pair style, LAMMPS still needs ghost atoms for its bonded terms. */
    lammps_commands_string(lammps, "kspace_style none\n"
                                   "pair_style none\n"
                                   "comm_modify cutoff ${cutoff}\n"
                                   "fix bornwald all external pf/callback 1 1\n"
                                   "fix_modify bornwald energy yes virial yes\n");
    check_lammps();
    lammps_fix_external_set_vector_length(lammps, "bornwald", 2);
    lammps_set_fix_external_callback(lammps, "bornwald", compute_forces, NULL);
}

/* On rank 0. */
static void report(void)
{
    bw_context *context = NULL;
    double force_error = 0;
    check(bw_distributed_get_context(shared, &context, &error));
    for (int k = 0; bw_context_warning(context, k); k++)
        printf("bornwald: warning: %s\n", bw_context_warning(context, k));
    check(bw_context_get_pme_error(context, &force_error, &error));
    printf("bornwald: estimated rms force error of PME = %g\n", force_error);
}

int main(int argc, char **argv)
{
    if (MPI_Init(&argc, &argv) != MPI_SUCCESS || MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS)
        return 1;
    if (argc < 2)
        stop("usage: host FILE... [--cpu | --gpus PER_HOST] FILE...");
    lammps = lammps_open(1, argv, MPI_COMM_WORLD, NULL);
    if (!lammps)
        stop("LAMMPS did not start");
    for (int k = 1; k < argc; k++) {
        if (strcmp(argv[k], "--cpu") == 0) {
            hand_over(BW_DEVICE_CPU);
        } else if (strcmp(argv[k], "--gpus") == 0) {
            const int gpus = ++k < argc ? (int)strtol(argv[k], NULL, 10) : 0;
            if (gpus < 1)
                stop("--gpus needs the number of GPUs on each host");
            hand_over(rank % gpus);
        } else {
            lammps_file(lammps, argv[k]);
            check_lammps();
        }
    }
    if (shared && rank == 0)
        report();
    bw_distributed_destroy(shared);
    lammps_close(lammps);
    return MPI_Finalize() != MPI_SUCCESS;
}
