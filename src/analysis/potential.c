#include "analysis/potential.h"

#include "analysis/kernels.h"
#include "analysis/near.h"
#include "analysis/solvation.h"
#include "pme/reciprocal/mesh_cpu.h"

enum {
    CHUNK = 16 /* atoms or points that a thread takes at a time */
};

/* ---- Atoms within the cutoff. These functions take the atoms' own positions if `point` is NULL. */

/* -1 if there is none. */
static int charge_under(const PairModel *model, NearAtoms near)
{
    for (const NearAtom *j = near.item; j < near.item + near.count; j++)
        if (is_on_charge(model, j))
            return j->atom;
    return -1;
}

static bw_status sum_searched(const NearSearch *search, const PairModel *model, int count, const DVec *point,
                              Potential *potential, Error *error)
{
    const Scene *scene = search->scene;
    int on_charge = count;
#pragma omp parallel for schedule(dynamic, CHUNK) num_threads(scene->threads) reduction(min : on_charge)
    for (int p = 0; p < count; p++) {
        const int own = point ? -1 : p;
        const NearAtoms near = point ? near_point(search, point[p]) : near_atom(search, p);
        Potential sum = {.value = solvation_term(model, own, own, 0).energy};
        for (const NearAtom *j = near.item; j < near.item + near.count; j++)
            potential_add_near(&sum, model, own, j);
        potential[p] = sum;
        if (point && p < on_charge && charge_under(model, near) >= 0)
            on_charge = p;
    }
    if (!point || on_charge == count)
        return BW_OK;
    const DVec r = point[on_charge];
    return FAIL(
        error, BW_ERROR_ARGUMENT,
        "the point (%g, %g, %g) lies on %s, where the potential is infinite. Ask for the potential at "
        "the atoms, or set that charge to 0.",
        r.x, r.y, r.z,
        topology_describe_atom(scene->topology, charge_under(model, near_point(search, r))).text);
}

static bw_status sum_near(const Scene *scene, int count, const DVec *point, Potential *potential,
                          Error *error)
{
    int is_done = 0;
    if (scene->kernels)
        TRY(kernels_sum_near(scene, count, point, potential, &is_done, error));
    if (is_done)
        return BW_OK;
    NearSearch search;
    Solvation solvation = {0};
    bw_status status = near_init(&search, scene, scene->settings->cutoff, error);
    if (status == BW_OK)
        status = solvation_init(&solvation, scene, error);
    if (status == BW_OK)
        status = sum_searched(&search, &solvation.model, count, point, potential, error);
    solvation_free(&solvation);
    near_free(&search);
    return status;
}

/* ---- The rest of the Ewald sum */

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

/* The grid's sum has the atom itself and those that it excludes. */
static void correct_exclusions(const Scene *scene, const Splitting *splitting, const Cell *cell_of_terms,
                               int i, Potential *sum)
{
    const Topology *topology = scene->topology;
    sum->value += splitting_excluded_term(splitting, 0, topology->charge[i]).energy;
    for (int e = topology->exclusion_start[i]; e < topology->exclusion_start[i + 1]; e++) {
        const int j = topology->exclusion[e];
        const DVec apart = scene_between(scene, cell_of_terms, i, j);
        potential_add(sum, splitting_excluded_term(splitting, dvec_dot(apart, apart), topology->charge[j]),
                      apart);
    }
}

static void add_reciprocal(const Scene *scene, Mesh *mesh, int count, const DVec *point, Potential *potential)
{
    solve_mesh(mesh, scene);
    double net = 0;
    for (int atom = 0; atom < scene->topology->atom_count; atom++)
        net += scene->topology->charge[atom];
    const double background = splitting_background(&mesh->splitting, net, 1, scene->cell->volume);
    const Cell *cell_of_terms = scene_cell_of_terms(scene);
#pragma omp parallel for schedule(dynamic, CHUNK) num_threads(scene->threads)
    for (int p = 0; p < count; p++) {
        DVec field = dvec(0, 0, 0);
        potential[p].value +=
            mesh_potential_at(mesh, point ? point[p] : scene->position[p], &field) + background;
        potential[p].field = dvec_add(potential[p].field, field);
        if (!point)
            correct_exclusions(scene, &mesh->splitting, cell_of_terms, p, &potential[p]);
    }
}

/* ---- All */

static bw_status sum_all(const Scene *scene, int count, const DVec *point, Potential *potential, Error *error)
{
    TRY(sum_near(scene, count, point, potential, error));
    if (!scene->cell || !(scene->settings->terms & TERM_COULOMB))
        return BW_OK;
    Mesh mesh = {0};
    const bw_status status = mesh_init(&mesh, scene->topology, scene->settings, error);
    if (status == BW_OK)
        add_reciprocal(scene, &mesh, count, point, potential);
    mesh_free(&mesh);
    return status;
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
    TRY(sum_all(scene, scene->topology->atom_count, NULL, potential, error));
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
            potential_add(&potential[i], coulomb_term(dvec_dot(apart, apart), charge), apart);
        }
    return check_finite(scene, potential, error);
}

bw_status potential_at_points(const Scene *scene, int count, const DVec *point, Potential *potential,
                              Error *error)
{
    for (const DVec *r = point; r < point + count; r++)
        if (!scene_can_place(*r))
            return FAIL(error, BW_ERROR_ARGUMENT, "the point (%g, %g, %g) is too far from the origin", r->x,
                        r->y, r->z);
    return sum_all(scene, count, point, potential, error);
}
