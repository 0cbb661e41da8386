#include "md/constraint_groups.h"

#include <stdlib.h>
#include <string.h>

enum {
    UNSEEN = 0,
    SEEN = -1
};

/* The graph of constraints, and the connected component in hand. */
typedef struct Graph {
    const Topology *topology;
    int *start, *incident; /* atom i is in the constraints incident[start[i] .. start[i + 1]) */
    int *mark;             /* per atom: UNSEEN, SEEN, or 1 + the last colour that took it */
    int atom_count, *atom;
    int constraint_count, *constraint;
} Graph;

static int other_end(const Constraint *constraint, int atom)
{
    return constraint->atom[0] == atom ? constraint->atom[1] : constraint->atom[0];
}

static int degree(const Graph *graph, int atom)
{
    return graph->start[atom + 1] - graph->start[atom];
}

static const Constraint *incident(const Graph *graph, int atom, int k)
{
    return &graph->topology->constraint[graph->incident[graph->start[atom] + k]];
}

static void list_incidence(Graph *graph)
{
    const Topology *topology = graph->topology;
    for (int c = 0; c < topology->constraint_count; c++)
        for (int end = 0; end < 2; end++)
            graph->start[topology->constraint[c].atom[end]]++;
    for (int i = 0; i < topology->atom_count; i++)
        graph->start[i + 1] += graph->start[i];
    for (int c = topology->constraint_count - 1; c >= 0; c--)
        for (int end = 0; end < 2; end++)
            graph->incident[--graph->start[topology->constraint[c].atom[end]]] = c;
}

static void collect_component(Graph *graph, int first)
{
    graph->atom[0] = first;
    graph->atom_count = 1;
    graph->constraint_count = 0;
    graph->mark[first] = SEEN;
    for (int next = 0; next < graph->atom_count; next++) {
        const int atom = graph->atom[next];
        for (int k = 0; k < degree(graph, atom); k++) {
            const int other = other_end(incident(graph, atom, k), atom);
            if (atom < other)
                graph->constraint[graph->constraint_count++] = graph->incident[graph->start[atom] + k];
            if (graph->mark[other] == UNSEEN) {
                graph->mark[other] = SEEN;
                graph->atom[graph->atom_count++] = other;
            }
        }
    }
}

static int find_water_shape(ConstraintGroups *groups, WaterShape shape)
{
    for (int s = groups->water_shape_count - 1; s >= 0; s--) {
        const WaterShape *known = &groups->water_shape[s];
        if (known->hydrogen_share == shape.hydrogen_share && known->apex == shape.apex &&
            known->half_base == shape.half_base)
            return s;
    }
    groups->water_shape[groups->water_shape_count] = shape;
    return groups->water_shape_count++;
}

static int add_water(const Graph *graph, ConstraintGroups *groups)
{
    if (graph->atom_count != 3 || graph->constraint_count != 3)
        return 0;
    for (int k = 0; k < 3; k++)
        if (degree(graph, graph->atom[k]) != 2)
            return 0;
    const double *mass = graph->topology->mass;
    for (int k = 0; k < 3; k++) {
        const int oxygen = graph->atom[k];
        const Constraint *leg1 = incident(graph, oxygen, 0), *leg2 = incident(graph, oxygen, 1);
        const int h1 = other_end(leg1, oxygen), h2 = other_end(leg2, oxygen);
        const double base = incident(graph, h1, incident(graph, h1, 0) == leg1)->length;
        if (leg1->length == leg2->length && mass[h1] == mass[h2] && mass[h1] > 0 && base < 2 * leg1->length) {
            const int shape =
                find_water_shape(groups, water_shape(mass[oxygen], mass[h1], leg1->length, base));
            groups->water[groups->water_count++] = (Water){{oxygen, h1, h2}, shape};
            return 1;
        }
    }
    return 0;
}

static int add_shake_cluster(const Graph *graph, ConstraintGroups *groups)
{
    const int count = graph->constraint_count;
    if (count > SHAKE_CLUSTER_PARTNERS || graph->atom_count != count + 1)
        return 0;
    const double *mass = graph->topology->mass;
    for (int k = 0; k < graph->atom_count; k++) {
        const int centre = graph->atom[k];
        if (degree(graph, centre) != count)
            continue;
        ShakeCluster shake_cluster = {.centre = centre, .partner = {-1, -1, -1}};
        double weight[SHAKE_CLUSTER_PARTNERS] = {0}, length2[SHAKE_CLUSTER_PARTNERS] = {0};
        for (int p = 0; p < count; p++) {
            const Constraint *constraint = incident(graph, centre, p);
            shake_cluster.partner[p] = other_end(constraint, centre);
            weight[p] = 1 / mass[shake_cluster.partner[p]];
            length2[p] = constraint->length * constraint->length;
        }
        shake_cluster.shape = (ShakeClusterShape){1 / mass[centre], dvec(weight[0], weight[1], weight[2]),
                                                  dvec(length2[0], length2[1], length2[2])};
        groups->shake_cluster[groups->shake_cluster_count++] = shake_cluster;
        return 1;
    }
    return 0;
}

/* Takes from the component as many constraints as share no atom, and leaves the others. */
static void add_colour(Graph *graph, Grouping grouping, ConstraintGroups *groups)
{
    const int mark = ++groups->colour_count;
    const double *mass = graph->topology->mass;
    int left = 0;
    for (int k = 0; k < graph->constraint_count; k++) {
        const Constraint *constraint = &graph->topology->constraint[graph->constraint[k]];
        const int i = constraint->atom[0], j = constraint->atom[1];
        if (graph->mark[i] == mark || graph->mark[j] == mark) {
            graph->constraint[left++] = graph->constraint[k];
            continue;
        }
        graph->mark[i] = graph->mark[j] = mark;
        double share = grouping == GROUPS_FOR_MINIMISER ? 0.5 : mass[j] / (mass[i] + mass[j]);
        if (atom_is_frozen(graph->topology, i) || atom_is_frozen(graph->topology, j))
            share = atom_is_frozen(graph->topology, j);
        groups->constraint[groups->constraint_count++] =
            (ShakeConstraint){{i, j}, {share, 1 - share}, constraint->length * constraint->length};
    }
    graph->constraint_count = left;
    groups->colour_start[groups->colour_count] = groups->constraint_count;
}

static void add_coupled(Graph *graph, Grouping grouping, ConstraintGroups *groups)
{
    CoupledConstraints coupled = {.first_atom = groups->coupled_atom_count,
                                  .atom_count = graph->atom_count,
                                  .first_colour = groups->colour_count,
                                  .first_constraint = groups->constraint_count,
                                  .constraint_count = graph->constraint_count};
    memcpy(groups->coupled_atom + coupled.first_atom, graph->atom, (size_t)graph->atom_count * sizeof(int));
    groups->coupled_atom_count += graph->atom_count;
    for (; graph->constraint_count > 0; coupled.colour_count++)
        add_colour(graph, grouping, groups);
    groups->coupled[groups->coupled_count++] = coupled;
}

static int has_frozen_atom(const Graph *graph)
{
    for (int k = 0; k < graph->atom_count; k++)
        if (atom_is_frozen(graph->topology, graph->atom[k]))
            return 1;
    return 0;
}

static void split(Graph *graph, Grouping grouping, ConstraintGroups *groups)
{
    const Topology *topology = graph->topology;
    list_incidence(graph);
    for (int e = 0; e < topology->extra_point_count; e++)
        graph->mark[topology->extra_point[e].atom] = SEEN;
    for (int t = 0; t < topology->twin_count; t++)
        graph->mark[topology->twins[t].atom[1]] = SEEN;
    for (int i = 0; i < topology->atom_count; i++) {
        if (graph->mark[i] != UNSEEN)
            continue;
        collect_component(graph, i);
        if (graph->constraint_count == 0)
            groups->free_atom[groups->free_count++] = i;
        else if (grouping != GROUPS_FOR_DYNAMICS || has_frozen_atom(graph) ||
                 !(add_water(graph, groups) || add_shake_cluster(graph, groups)))
            add_coupled(graph, grouping, groups);
    }
}

bw_status constraint_groups_create(const Topology *topology, Grouping grouping, ConstraintGroups *groups,
                                   Error *error)
{
    /* Room for the worst case of each kind; pages that stay untouched cost nothing. */
    const size_t atoms = (size_t)topology->atom_count, constraints = (size_t)topology->constraint_count;
    *groups = (ConstraintGroups){.free_atom = allocate(atoms, sizeof(int), error),
                                 .water = allocate(constraints / 3, sizeof(Water), error),
                                 .water_shape = allocate(constraints / 3, sizeof(WaterShape), error),
                                 .shake_cluster = allocate(constraints, sizeof(ShakeCluster), error),
                                 .coupled = allocate(constraints, sizeof(CoupledConstraints), error),
                                 .coupled_atom = allocate(atoms, sizeof(int), error),
                                 .colour_start = allocate(constraints + 1, sizeof(int), error),
                                 .constraint = allocate(constraints, sizeof(ShakeConstraint), error)};
    Graph graph = {.topology = topology,
                   .start = allocate(atoms + 1, sizeof(int), error),
                   .incident = allocate(2 * constraints, sizeof(int), error),
                   .mark = allocate(atoms, sizeof(int), error),
                   .atom = allocate(atoms, sizeof(int), error),
                   .constraint = allocate(constraints, sizeof(int), error)};
    const int allocated = groups->free_atom && groups->water && groups->water_shape &&
                          groups->shake_cluster && groups->coupled && groups->coupled_atom &&
                          groups->colour_start && groups->constraint && graph.start && graph.incident &&
                          graph.mark && graph.atom && graph.constraint;
    if (allocated)
        split(&graph, grouping, groups);
    free(graph.start);
    free(graph.incident);
    free(graph.mark);
    free(graph.atom);
    free(graph.constraint);
    return allocated ? BW_OK : BW_ERROR_MEMORY;
}

void constraint_groups_free(ConstraintGroups *groups)
{
    free(groups->free_atom);
    free(groups->water);
    free(groups->water_shape);
    free(groups->shake_cluster);
    free(groups->coupled);
    free(groups->coupled_atom);
    free(groups->colour_start);
    free(groups->constraint);
    *groups = (ConstraintGroups){0};
}
