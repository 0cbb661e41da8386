/* A host that deals its atoms anew to its ranks for every call. Each rank holds the results to the bits of a
 * serial context of its own. Usage: host bits|errors|memory|network DEVICE, in a folder with dat/'s systems.
 */
#include <bornwald_mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    MOST = 2000, /* atoms */
    BOTH = BW_WANT_ENERGY | BW_WANT_VIRIAL
};

typedef struct Model {
    bw_system *system;
    bw_options *options;
    bw_context *serial;
    bw_distributed *shared;
    int atoms, is_periodic;
    double cell[6], position[MOST][3];
} Model;

static int rank, ranks, last, device;
static bw_team *team;
static bw_error error;
static struct {
    int count, atom[3 * MOST];
    double position[3 * MOST][3], force[3 * MOST][3];
} own;

static void require(int is_true, int line)
{
    if (is_true)
        return;
    (void)fprintf(stderr, "rank %d, line %d; the last message: %s\n", rank, line, error.message);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

#define REQUIRE(condition) require(condition, __LINE__)
#define OK(call) REQUIRE((call) == BW_OK)
#define SAME_BITS(a, b) REQUIRE(memcmp((const char *)(a), (const char *)(b), sizeof(a)) == 0)

/* Every rank has this status and one message, which rank 0 prints. */
static void refused(bw_status wanted, bw_status status, int line)
{
    bw_error first = error;
    require(MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD) == MPI_SUCCESS, line);
    require(status == wanted && error.status == wanted && strcmp(first.message, error.message) == 0, line);
    if (rank == 0)
        printf("%s\n", error.message);
}

#define REFUSED(wanted, call) refused(wanted, call, __LINE__)

/* The same on every rank. */
static int draw(int limit)
{
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((state >> 33) % (unsigned)limit);
}

static bw_status share(Model *model)
{
    const int is_first = rank == 0;
    return bw_distributed_create(team, is_first ? model->system : NULL, is_first ? model->options : NULL,
                                 is_first && model->is_periodic ? model->cell : NULL, device, &model->shared,
                                 &error);
}

static void load(Model *model, const char *name)
{
    char path[2][64];
    int contents = 0;
    (void)snprintf(path[0], sizeof path[0], "%s/prmtop", name);
    (void)snprintf(path[1], sizeof path[1], "%s/inpcrd", name);
    OK(bw_system_read_prmtop(path[0], &model->system, &error));
    OK(bw_system_get_int(model->system, BW_SYSTEM_ATOMS, &model->atoms, &error));
    REQUIRE(model->atoms <= MOST);
    OK(bw_system_read_restart(model->system, path[1], model->atoms, *model->position, NULL, model->cell,
                              &contents, &error));
    model->is_periodic = (contents & BW_RESTART_CELL) != 0;
    OK(bw_options_create(&model->options, &error));
    if (!model->is_periodic) {
        OK(bw_options_set_int(model->options, BW_OPTION_SOLVENT, BW_SOLVENT_GB, &error));
        OK(bw_options_set_int(model->options, BW_OPTION_GB_MODEL, 5, &error));
    }
    OK(bw_context_create(model->system, model->options, model->is_periodic ? model->cell : NULL, device,
                         &model->serial, &error));
    OK(share(model));
}

/* Moves the atoms a little, and wraps them one by one if the cell is rectangular. */
static void move(Model *model)
{
    for (int i = 0; i < model->atoms; i++)
        for (int d = 0; d < 3; d++) {
            double *x = &model->position[i][d];
            *x += 1e-4 * (draw(201) - 100);
            if (model->is_periodic && model->cell[3] == 90)
                *x -= model->cell[d] * rint(*x / model->cell[d]);
        }
}

static void take(const Model *model, int atom)
{
    own.atom[own.count] = atom;
    for (int d = 0; d < 3; d++) {
        own.position[own.count][d] = model->position[atom][d];
        own.force[own.count][d] = atom + d;
    }
    own.count++;
}

/* In a random order, to all ranks but `empty` unless that is the only one. */
static void deal(const Model *model, int empty)
{
    int order[MOST] = {0};
    for (int i = 0; i < model->atoms; i++) {
        const int j = draw(i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    own.count = 0;
    for (int i = 0; i < model->atoms; i++) {
        const int holder = draw(ranks);
        if ((holder == empty ? (holder + 1) % ranks : holder) == rank)
            take(model, order[i]);
    }
}

static bw_status compute(const Model *model, int flags)
{
    if (own.count == 0)
        return bw_distributed_compute(model->shared, 0, NULL, NULL, NULL, flags, &error);
    return bw_distributed_compute(model->shared, own.count, own.atom, *own.position, *own.force, flags,
                                  &error);
}

static void compare(Model *model, int empty, int flags)
{
    static double force[MOST][3];
    double energies[2][BW_ENERGY_COUNT] = {{0}}, virial[2][9] = {{0}};
    move(model);
    deal(model, empty);
    for (int i = 0; i < model->atoms; i++)
        for (int d = 0; d < 3; d++)
            force[i][d] = i + d;
    OK(compute(model, flags));
    OK(bw_context_compute(model->serial, model->atoms, *model->position, *force, flags, &error));
    for (int k = 0; k < own.count; k++)
        SAME_BITS(own.force[k], force[own.atom[k]]);
    REQUIRE(bw_distributed_get_energies(model->shared, BW_ENERGY_COUNT, energies[0], &error) ==
            bw_context_get_energies(model->serial, BW_ENERGY_COUNT, energies[1], &error));
    REQUIRE(bw_distributed_get_virial(model->shared, virial[0], &error) ==
            bw_context_get_virial(model->serial, virial[1], &error));
    SAME_BITS(energies[0], energies[1]);
    SAME_BITS(virial[0], virial[1]);
    REQUIRE((energies[0][BW_ENERGY_COULOMB] != 0) == ((flags & BW_WANT_ENERGY) != 0));
    REQUIRE((virial[0][1] != 0) == ((flags & BW_WANT_VIRIAL) != 0));
}

static void stretch(Model *model, double factor)
{
    for (int d = 0; d < 3; d++) {
        model->cell[d] *= factor;
        for (int i = 0; i < model->atoms; i++)
            model->position[i][d] *= factor;
    }
    OK(bw_context_set_cell(model->serial, model->cell, &error));
    OK(bw_distributed_set_cell(model->shared, rank == 0 ? model->cell : NULL, &error));
}

static int64_t grid_of(const bw_context *context)
{
    int64_t size = 0;
    OK(bw_options_get_int(bw_context_options(context), BW_OPTION_PME_GRID_X, &size, &error));
    return size;
}

static void halve_charges(Model *model)
{
    double charge[MOST] = {0};
    bw_context *inner = NULL;
    OK(bw_system_get_atom_reals(model->system, BW_ATOM_CHARGE, model->atoms, charge, &error));
    for (int i = 0; i < model->atoms; i++)
        charge[i] /= 2;
    OK(bw_context_set_atom_reals(model->serial, BW_ATOM_CHARGE, model->atoms, charge, &error));
    REQUIRE(bw_distributed_get_context(model->shared, &inner, &error) == (rank ? BW_ERROR_ORDER : BW_OK));
    if (rank == 0)
        OK(bw_context_set_atom_reals(inner, BW_ATOM_CHARGE, model->atoms, charge, &error));
}

/* Three contexts of one team, in turn. */
static void check_bits(Model *water)
{
    static Model octahedron, gb;
    load(&octahedron, "peptide_opc");
    load(&gb, "peptide_gb");
    bw_team_destroy(team);
    team = NULL;
    const int flags[] = {BOTH, rank % 2 ? BW_ADD_FORCES : 0, BW_ONLY_DIRECT | BW_WANT_ENERGY,
                         BW_ONLY_RECIPROCAL | BW_WANT_VIRIAL | BW_ADD_FORCES, BOTH};
    for (int call = 0; call < 5; call++) {
        compare(water, call, flags[call]);
        compare(&gb, call, flags[call] & (BW_WANT_ENERGY | BW_ADD_FORCES));
        compare(&octahedron, 4 - call, flags[call]);
        stretch(&octahedron, 1.001);
    }
    const int64_t grid = grid_of(water->serial);
    halve_charges(water);
    compare(water, -1, BOTH);
    stretch(water, 1.3);
    REQUIRE(grid_of(water->serial) > grid);
    compare(water, -1, BOTH);
    bw_distributed_destroy(octahedron.shared);
    compare(&gb, 0, BW_WANT_ENERGY);
    bw_distributed_destroy(gb.shared);
}

/* Rank 0 has the atoms from 1 to `end`, and the last rank atom 0 as its last. */
static void deal_plainly(const Model *model, int end)
{
    own.count = 0;
    for (int i = 1; rank == 0 && i < end; i++)
        take(model, i);
    if (rank == last)
        take(model, 0);
}

static void check_numbers(const Model *model)
{
    const int wrong[] = {-1, model->atoms, 7};
    for (int k = 0; k < 3; k++) {
        deal_plainly(model, model->atoms);
        if (rank == last)
            own.atom[own.count - 1] = wrong[k];
        REFUSED(BW_ERROR_ARGUMENT, compute(model, 0));
    }
    deal_plainly(model, model->atoms - 2);
    REFUSED(BW_ERROR_ARGUMENT, compute(model, 0));
    own.count = 0;
    REFUSED(BW_ERROR_ARGUMENT, compute(model, 0));
    for (int i = 0; i < 3 * model->atoms; i++)
        take(model, i % model->atoms);
    REFUSED(BW_ERROR_ARGUMENT, compute(model, 0));
    for (int k = 0; k < own.count; k++)
        REQUIRE(own.force[k][0] == own.atom[k]);
}

/* The serial context gets it too, since a GPU's last bits depend on when its atoms were sorted. */
static void check_clash(const Model *model)
{
    static Model clash;
    clash = *model;
    memcpy(clash.position[0], clash.position[clash.atoms - 1], sizeof *clash.position);
    REQUIRE(bw_context_compute(clash.serial, clash.atoms, *clash.position, *own.force, 0, &error) ==
            BW_ERROR_UNSTABLE);
    deal(&clash, -1);
    REFUSED(BW_ERROR_UNSTABLE, compute(&clash, 0));
}

static void check_errors(Model *model)
{
    const int is_last = rank == last;
    const double small[6] = {9, 9, 9, 90, 90, 90};
    double energies[BW_ENERGY_COUNT] = {0};
    bw_distributed *none = NULL;
    compare(model, -1, BOTH);
    check_numbers(model);
    REFUSED(BW_ERROR_ORDER, bw_distributed_get_energies(model->shared, BW_ENERGY_COUNT, energies, &error));

    deal_plainly(model, model->atoms);
    REFUSED(BW_ERROR_ARGUMENT, bw_distributed_compute(model->shared, is_last ? -3 : own.count, own.atom,
                                                      *own.position, *own.force, 0, &error));
    REFUSED(BW_ERROR_ARGUMENT, bw_distributed_compute(model->shared, own.count, own.atom, *own.position,
                                                      is_last ? NULL : *own.force, 0, &error));
    REFUSED(BW_ERROR_ARGUMENT, compute(model, is_last ? BW_ON_DEVICE : 0));
    REFUSED(BW_ERROR_ARGUMENT, compute(model, BW_ONLY_DIRECT | BW_ONLY_RECIPROCAL));
    if (is_last)
        own.position[own.count - 1][1] = NAN;
    REFUSED(BW_ERROR_ARGUMENT, compute(model, 0));
    check_clash(model);
    REFUSED(BW_ERROR_INPUT, bw_distributed_set_cell(model->shared, small, &error));
    REFUSED(BW_ERROR_ARGUMENT, bw_distributed_create(team, NULL, NULL, NULL, device, &none, &error));
    REFUSED(BW_ERROR_INPUT,
            bw_distributed_create(team, model->system, model->options, small, device, &none, &error));
    REFUSED(BW_ERROR_ARGUMENT, bw_distributed_create(team, model->system, model->options, model->cell, device,
                                                     is_last ? NULL : &none, &error));
    REQUIRE(!none);
    if (ranks > 1) {
        REFUSED(BW_ERROR_ARGUMENT, compute(model, is_last ? BW_WANT_ENERGY : 0));
        REFUSED(BW_ERROR_ORDER,
                is_last ? bw_distributed_set_cell(model->shared, model->cell, &error) : compute(model, 0));
    }
    compare(model, -1, BOTH);
}

/* The last rank has no memory for its part of a large grid. */
static void check_memory(Model *model)
{
    static Model large;
    struct rlimit limit = {0};
    REQUIRE(getrlimit(RLIMIT_DATA, &limit) == 0);
    large = *model;
    for (int key = BW_OPTION_PME_GRID_X; key <= BW_OPTION_PME_GRID_Z; key++)
        OK(bw_options_set_int(large.options, key, 512, &error));
    REQUIRE(rank != last || setrlimit(RLIMIT_DATA, &(struct rlimit){200 << 20, limit.rlim_max}) == 0);
    const bw_status status = share(&large);
    REQUIRE(setrlimit(RLIMIT_DATA, &limit) == 0);
    REFUSED(BW_ERROR_COMMUNICATION, status);
    compare(model, -1, BOTH);
}

static int sums_left; /* until one fails; 0: none will */

/* Stands between the library and MPI. */
int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    if (sums_left > 0 && --sums_left == 0)
        return MPI_ERR_OTHER;
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

/* MPI fails on one rank, at each sum of a call in turn. */
static void check_network(Model *model)
{
    for (int victim = 0; victim < ranks; victim += last)
        for (int sum = 1;; sum++) {
            deal(model, -1);
            REQUIRE(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS); /* or a slow rank's last call fails too */
            sums_left = rank == victim ? sum : 0;
            const bw_status status = compute(model, BOTH);
            sums_left = 0;
            if (status == BW_OK)
                break;
            REFUSED(BW_ERROR_COMMUNICATION, status);
            REFUSED(BW_ERROR_COMMUNICATION, compute(model, BOTH));
            bw_distributed_destroy(model->shared);
            OK(share(model));
        }
}

int main(int argc, char **argv)
{
    static Model water;
    static const struct {
        const char *name;
        void (*check)(Model *);
    } checks[] = {
        {"bits", check_bits}, {"errors", check_errors}, {"memory", check_memory}, {"network", check_network}};
    if (MPI_Init(&argc, &argv) != MPI_SUCCESS || MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS ||
        MPI_Comm_size(MPI_COMM_WORLD, &ranks) != MPI_SUCCESS || argc != 3)
        return 1;
    last = ranks - 1;
    device = (int)strtol(argv[2], NULL, 10);
    OK(bw_team_create(MPI_COMM_WORLD, &team, &error));
    load(&water, "peptide_water");
    for (size_t k = 0; k < sizeof checks / sizeof *checks; k++)
        if (strcmp(checks[k].name, argv[1]) == 0) {
            checks[k].check(&water);
            if (rank == 0)
                printf("done\n");
        }
    bw_distributed_destroy(water.shared);
    bw_team_destroy(team);
    return MPI_Finalize() != MPI_SUCCESS;
}
