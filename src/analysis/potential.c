#include "analysis/potential.h"

#include "analysis/solvation.h"
#include "pme/pme_math.h"
#include "pme/reciprocal/mesh_cpu.h"

/* A point closer to a charge than this, in A, lies on it. */
#define ON_ATOM 1e-6

enum {
    CHUNK = 16 /* atoms or points that a thread takes at a time */
};

typedef struct Sources {
    const Scene *scene;
    NearSearch search;
    Solvation solvation; /* without a cell */
    Mesh mesh;           /* in one; its grid holds the reciprocal potential */
    const Cell *cell_of_terms;
    int has_coulomb;
    double scale;      /* 1 over GB's solute dielectric, with the factor of alpb */
    double background; /* the potential of the plasma that neutralises a net charge */
} Sources;

static void solve_mesh(Mesh *mesh, const Scene *scene)
{
    const int *size = mesh->grid.size;
    mesh_begin(mesh, scene->cell);
    for (int atom = 0; atom < scene->topology->atom_count; atom++)
        mesh_place(mesh, atom, scene->position[atom]);
    mesh_sort(mesh, NULL, scene->topology->atom_count);
#pragma omp parallel num_threads(scene->threads)
    {
#pragma omp for
        for (int x = 0; x < size[0]; x++)
            mesh_weigh(mesh, x, scene->position);
#pragma omp for
        for (int x = 0; x < size[0]; x++) {
            mesh_spread(mesh, x);
            fft_plane(&mesh->grid, x, FFT_FORWARD);
        }
#pragma omp for
        for (int y = 0; y < size[1]; y++)
            mesh_solve(mesh, y, 0, NULL);
#pragma omp for
        for (int x = 0; x < size[0]; x++)
            fft_plane(&mesh->grid, x, FFT_BACKWARD);
    }
}

static bw_status sources_init(Sources *sources, const Scene *scene, Error *error)
{
    const Topology *topology = scene->topology;
    const GbModel model = gb_model(scene->settings);
    *sources =
        (Sources){.scene = scene,
                  .cell_of_terms = scene_cell_of_terms(scene),
                  .has_coulomb = model.has_coulomb,
                  .scale = model.charge_scale * model.charge_scale * alpb_of(scene->settings).charge_factor};
    TRY(near_init(&sources->search, scene, scene->settings->cutoff, error));
    TRY(solvation_init(&sources->solvation, scene, error));
    if (!scene->cell || !sources->has_coulomb)
        return BW_OK;
    TRY(mesh_init(&sources->mesh, topology, scene->settings, error));
    solve_mesh(&sources->mesh, scene);
    double net = 0;
    for (int atom = 0; atom < topology->atom_count; atom++)
        net += topology->charge[atom];
    sources->background = -PI * net / (sources->mesh.beta * sources->mesh.beta * scene->cell->volume);
    return BW_OK;
}

static void sources_free(Sources *sources)
{
    near_free(&sources->search);
    solvation_free(&sources->solvation);
    mesh_free(&sources->mesh);
}

/* `term` is that of a pair in which the charge at the point is 1. */
static void add(Potential *sum, PairTerm term, DVec apart)
{
    sum->value += term.energy;
    sum->field = dvec_add_scaled(sum->field, apart, term.scale);
}

static PairTerm coulomb_term(double r2, double charge)
{
    const double energy = charge * real_rsqrt(r2);
    return pair_term(energy, energy / r2);
}

/* Coulomb's law, or the Ewald sum, of all atoms but the excluded ones' direct part. */
static Potential coulomb_at(const Sources *sources, DVec point, NearAtoms near)
{
    const Scene *scene = sources->scene;
    Potential sum = {0};
    if (!sources->has_coulomb)
        return sum;
    if (scene->cell)
        sum.value = mesh_potential_at(&sources->mesh, point, &sum.field) + sources->background;
    for (const NearAtom *j = near.item; j < near.item + near.count; j++) {
        const double charge = scene->topology->charge[j->atom] * sources->scale;
        if (!j->is_excluded && charge != 0)
            add(&sum,
                scene->cell ? ewald_direct_term(j->r2, charge, sources->mesh.beta)
                            : coulomb_term(j->r2, charge),
                j->apart);
    }
    return sum;
}

/* The grid's sum has the atom itself and those that it excludes. */
static void correct_exclusions(const Sources *sources, int i, Potential *sum)
{
    const Topology *topology = sources->scene->topology;
    const double beta = sources->mesh.beta;
    sum->value += ewald_excluded_term(0, topology->charge[i], beta).energy;
    for (int e = topology->exclusion_start[i]; e < topology->exclusion_start[i + 1]; e++) {
        const int j = topology->exclusion[e];
        const DVec apart = scene_between(sources->scene, sources->cell_of_terms, i, j);
        add(sum, ewald_excluded_term(dvec_dot(apart, apart), topology->charge[j], beta), apart);
    }
}

static Potential potential_at_atom(const Sources *sources, int i)
{
    const Scene *scene = sources->scene;
    const NearAtoms near = near_atom(&sources->search, i);
    Potential sum = coulomb_at(sources, scene->position[i], near);
    if (scene->cell && sources->has_coulomb)
        correct_exclusions(sources, i, &sum);
    if (!sources->solvation.gb)
        return sum;
    sum.value += solvation_term(&sources->solvation, i, i, 0).energy;
    for (const NearAtom *j = near.item; j < near.item + near.count; j++)
        add(&sum, solvation_term(&sources->solvation, i, j->atom, j->r2), j->apart);
    return sum;
}

static bw_status check_finite(const Scene *scene, const Potential *potential, Error *error)
{
    for (int atom = 0; atom < scene->topology->atom_count; atom++)
        if (!isfinite(potential[atom].value + dvec_dot(potential[atom].field, dvec(1, 1, 1))))
            return scene_blame(scene, atom, error);
    return BW_OK;
}

bw_status potential_of_nonbonded(const Scene *scene, Potential *potential, Error *error)
{
    Sources sources;
    const bw_status status = sources_init(&sources, scene, error);
    if (status == BW_OK) {
#pragma omp parallel for schedule(dynamic, CHUNK) num_threads(scene->threads)
        for (int atom = 0; atom < scene->topology->atom_count; atom++)
            potential[atom] = potential_at_atom(&sources, atom);
    }
    sources_free(&sources);
    TRY(status);
    return check_finite(scene, potential, error);
}

bw_status potential_at_atoms(const Scene *scene, Potential *potential, Error *error)
{
    const Topology *topology = scene->topology;
    const Cell *cell = scene_cell_of_terms(scene);
    const double scale = gb_model(scene->settings).charge_scale;
    TRY(potential_of_nonbonded(scene, potential, error));
    for (const Pair14 *pair = topology->pair14; pair < topology->pair14 + topology->pair14_count; pair++)
        for (int end = 0; end < 2; end++) {
            const int i = pair->atom[end], j = pair->atom[1 - end];
            const DVec apart = scene_between(scene, cell, i, j);
            const double charge = topology->charge[j] * pair->coulomb_scale * scale * scale;
            add(&potential[i], coulomb_term(dvec_dot(apart, apart), charge), apart);
        }
    return check_finite(scene, potential, error);
}

/* -1 if there is none. */
static int charge_under(const Scene *scene, NearAtoms near)
{
    for (const NearAtom *j = near.item; j < near.item + near.count; j++)
        if (j->r2 < ON_ATOM * ON_ATOM && scene->topology->charge[j->atom] != 0)
            return j->atom;
    return -1;
}

static bw_status sum_at_points(const Sources *sources, int count, const DVec *point, Potential *potential,
                               Error *error)
{
    const Scene *scene = sources->scene;
    int on_charge = count;
#pragma omp parallel for schedule(dynamic, CHUNK) num_threads(scene->threads) reduction(min : on_charge)
    for (int p = 0; p < count; p++) {
        const NearAtoms near = near_point(&sources->search, point[p]);
        potential[p] = coulomb_at(sources, point[p], near);
        if (p < on_charge && charge_under(scene, near) >= 0)
            on_charge = p;
    }
    if (on_charge == count)
        return BW_OK;
    const DVec r = point[on_charge];
    return FAIL(
        error, BW_ERROR_ARGUMENT,
        "the point (%g, %g, %g) lies on %s, where the potential is infinite. Ask for the potential at "
        "the atoms, or set that charge to 0.",
        r.x, r.y, r.z,
        topology_describe_atom(scene->topology, charge_under(scene, near_point(&sources->search, r))).text);
}

bw_status potential_at_points(const Scene *scene, int count, const DVec *point, Potential *potential,
                              Error *error)
{
    for (const DVec *r = point; r < point + count; r++)
        if (!scene_can_place(*r))
            return FAIL(error, BW_ERROR_ARGUMENT, "the point (%g, %g, %g) is too far from the origin", r->x,
                        r->y, r->z);
    Sources sources;
    bw_status status = sources_init(&sources, scene, error);
    if (status == BW_OK)
        status = sum_at_points(&sources, count, point, potential, error);
    sources_free(&sources);
    return status;
}
