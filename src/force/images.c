#include "force/images.h"

#include <stdlib.h>

#include "core/buckets.h"

/* In A. sander images no bond, so one of a prmtop stays as it is given unless an image is nearly at rest. */
#define MOST_STRETCH 1.5
/* A reach that any image is within. */
#define ANY_REACH 1e18

enum {
    NEAR_BONDS = 4,     /* between the ends of a CMAP term */
    SMALL_RING_TREE = 4 /* atoms, which cannot reach around a cell */
};

/* Links between atoms, each listed under both, and work space. */
typedef struct Graph {
    Topology *topology;
    RingClosure *link; /* first the bonds, then excluded pairs */
    int link_count, bond_count;
    unsigned char *is_in_tree;
    int *start, *half; /* 2 link + end, by the atom at that end */
    int *key;
    int *real_atom; /* the atom itself, or an extra point's parent */
    int *mark, *stack;
    int near_count; /* of atoms on the stack, after mark_near */
} Graph;

static int other_end(const Graph *graph, int half)
{
    return graph->link[half / 2].atom[1 - half % 2];
}

static int root_of(int *parent, int atom)
{
    while (parent[atom] != atom)
        atom = parent[atom] = parent[parent[atom]];
    return atom;
}

static void add_link(Graph *graph, RingClosure link)
{
    const int i = link.atom[0], j = link.atom[1];
    if (graph->real_atom[i] != i || graph->real_atom[j] != j)
        return;
    const int a = root_of(graph->mark, i), b = root_of(graph->mark, j);
    graph->mark[a > b ? a : b] = a > b ? b : a;
    graph->is_in_tree[graph->link_count] = a != b;
    graph->link[graph->link_count++] = link;
}

/* Twins and constraints go into the tree first, since they cannot be imaged. Excluded pairs join what bonds
 * leave apart within a molecule. */
static void list_links(Graph *graph, const Settings *settings)
{
    const Topology *topology = graph->topology;
    const BondSet held = settings->dynamics.constrained;
    const int has_barostat = settings->dynamics.barostat != BAROSTAT_NONE;
    for (int atom = 0; atom < topology->atom_count; atom++)
        graph->mark[atom] = graph->real_atom[atom] = atom;
    for (int p = 0; p < topology->extra_point_count; p++)
        graph->real_atom[topology->extra_point[p].atom] = topology->extra_point[p].parent;
    for (const Twins *twins = topology->twins; twins && twins < topology->twins + topology->twin_count;
         twins++)
        add_link(graph, (RingClosure){{twins->atom[0], twins->atom[1]}, (float)ANY_REACH, 1});
    for (int is_held = 1; is_held >= 0; is_held--)
        for (int b = 0; b < topology->bond_count; b++) {
            const Bond *bond = &topology->bond[b];
            if ((held == BONDS_ALL || (held == BONDS_WITH_HYDROGEN && bond->has_hydrogen)) == is_held)
                add_link(graph, (RingClosure){
                                    {bond->atom[0], bond->atom[1]},
                                    (float)(topology->from_prmtop ? bond->length + MOST_STRETCH : ANY_REACH),
                                    is_held || has_barostat});
        }
    graph->bond_count = graph->link_count;
    int *const bonded_part = graph->stack;
    for (int atom = 0; atom < topology->atom_count; atom++)
        bonded_part[atom] = root_of(graph->mark, atom);
    for (int i = 0; i < topology->atom_count; i++)
        for (int e = topology->exclusion_start[i + 1] - 1; e >= topology->exclusion_start[i]; e--) {
            const int j = topology->exclusion[e];
            if (j < i && topology->molecule_of[i] == topology->molecule_of[j] &&
                bonded_part[i] != bonded_part[j])
                add_link(graph, (RingClosure){{i, j}, (float)ANY_REACH, has_barostat});
        }
    for (int half = 0; half < 2 * graph->link_count; half++)
        graph->key[half] = graph->link[half / 2].atom[half % 2];
    sort_into_buckets(graph->key, 2 * graph->link_count, topology->atom_count, graph->start, graph->half);
}

/* Depth first, from node `count` on; returns the new count. `mark` becomes each atom's node. */
static int grow_tree(Graph *graph, int root, int restraint, int count)
{
    TreeNode *node = graph->topology->tree;
    const int first = count;
    int *const next_half = graph->stack;
    graph->mark[root] = count;
    next_half[count] = graph->start[root];
    node[count++] = (TreeNode){root, -1, first, 0, restraint, 0};
    for (int at = first; at >= 0;) {
        if (next_half[at] == graph->start[node[at].atom + 1]) {
            node[at].end = count;
            at = node[at].parent;
            continue;
        }
        const int half = graph->half[next_half[at]++], atom = other_end(graph, half);
        if (!graph->is_in_tree[half / 2] || graph->mark[atom] >= 0)
            continue;
        graph->mark[atom] = count;
        next_half[count] = graph->start[atom];
        node[count] = (TreeNode){atom, at, first, 0, restraint, graph->link[half / 2].reach};
        at = count++;
    }
    return count;
}

static void grow_trees(Graph *graph, const Settings *settings)
{
    const Topology *topology = graph->topology;
    int count = 0;
    for (int atom = 0; atom < topology->atom_count; atom++)
        graph->mark[atom] = -1;
    for (int r = 0; (settings->terms & TERM_RESTRAINT) && r < topology->restraint_count; r++)
        if (graph->mark[topology->restraint[r].atom] < 0)
            count = grow_tree(graph, topology->restraint[r].atom, r, count);
    for (int atom = 0; atom < topology->atom_count; atom++)
        if (graph->mark[atom] < 0)
            count = grow_tree(graph, atom, -1, count);
}

static int closes_ring(const Graph *graph, int link)
{
    const TreeNode *tree = graph->topology->tree;
    const int root = tree[graph->mark[graph->link[link].atom[0]]].root;
    return !graph->is_in_tree[link] && tree[root].end - root > SMALL_RING_TREE;
}

static bw_status list_closures(const Graph *graph, Error *error)
{
    Topology *topology = graph->topology;
    size_t count = 0;
    for (int link = 0; link < graph->link_count; link++)
        count += closes_ring(graph, link);
    topology->closure = allocate(count, sizeof *topology->closure, error);
    for (int link = 0; topology->closure && link < graph->link_count; link++)
        if (closes_ring(graph, link))
            topology->closure[topology->closure_count++] = graph->link[link];
    return topology->closure ? BW_OK : BW_ERROR_MEMORY;
}

/* Sets mark to `atom` for the real atoms within NEAR_BONDS of it. */
static void mark_near(Graph *graph, int atom)
{
    int *const reached = graph->stack, count = 0;
    graph->mark[reached[count++] = atom] = atom;
    for (int bonds = 0, next = 0; bonds < NEAR_BONDS; bonds++)
        for (const int end = count; next < end; next++)
            for (int k = graph->start[reached[next]]; k < graph->start[reached[next] + 1]; k++) {
                const int other = other_end(graph, graph->half[k]);
                if (graph->half[k] / 2 < graph->bond_count && graph->mark[other] != atom)
                    graph->mark[reached[count++] = other] = atom;
            }
    graph->near_count = count;
}

static int are_near(Graph *graph, int *marked, int atom, int other)
{
    if (*marked != graph->real_atom[atom]) {
        for (int k = 0; k < graph->near_count; k++)
            graph->mark[graph->stack[k]] = -1;
        mark_near(graph, *marked = graph->real_atom[atom]);
    }
    return graph->mark[graph->real_atom[other]] == *marked;
}

static int has_remote_terms(Graph *graph)
{
    const Topology *topology = graph->topology;
    int marked = -1;
    for (int atom = 0; atom < topology->atom_count; atom++)
        graph->mark[atom] = -1;
    for (int atom = 0; atom < topology->atom_count; atom++)
        for (int e = topology->exclusion_start[atom]; e < topology->exclusion_start[atom + 1]; e++)
            if (!are_near(graph, &marked, atom, topology->exclusion[e]))
                return 1;
    for (int kind = 0; kind < BONDED_RESTRAINT; kind++) {
        const TermList list = topology_terms(topology, kind);
        for (int n = 0; n < list.count; n++)
            for (int k = 1; k < list.row->atom_count; k++)
                if (!are_near(graph, &marked, term_atoms(&list, n)[0], term_atoms(&list, n)[k]))
                    return 1;
    }
    return 0;
}

bw_status derive_trees(Topology *topology, const Settings *settings, Error *error)
{
    const size_t atoms = (size_t)topology->atom_count, links = (size_t)topology->twin_count +
                                                               (size_t)topology->bond_count +
                                                               (size_t)topology->exclusion_start[atoms] / 2;
    Graph graph = {.topology = topology,
                   .link = allocate(links, sizeof(RingClosure), error),
                   .is_in_tree = allocate(links, 1, error),
                   .start = allocate(4 * (atoms + links) + 1, sizeof(int), error)};
    topology->tree = allocate(atoms, sizeof *topology->tree, error);
    bw_status status = BW_ERROR_MEMORY;
    if (graph.link && graph.is_in_tree && graph.start && topology->tree) {
        graph.real_atom = graph.start + atoms + 1;
        graph.mark = graph.real_atom + atoms;
        graph.stack = graph.mark + atoms;
        graph.half = graph.stack + atoms;
        graph.key = graph.half + 2 * links;
        list_links(&graph, settings);
        grow_trees(&graph, settings);
        status = list_closures(&graph, error);
        topology->has_remote_terms = has_remote_terms(&graph);
    }
    free(graph.link);
    free(graph.is_in_tree);
    free(graph.start);
    return status;
}

void join_molecules(const Topology *topology, const Cell *cell, const DVec *given, const DVec *reference,
                    DVec *steps, DVec *joined)
{
    const TreeNode *node = topology->tree;
    for (int root = 0; root < topology->atom_count; root = node[root].end) {
        int was_split = 0;
        DVec anchor = steps[root] = dvec(0, 0, 0);
        for (int k = root + 1; k < node[root].end; k++) {
            const DVec apart = dvec_sub(given[node[k].atom], given[node[node[k].parent].atom]);
            steps[k] = dvec_add(steps[node[k].parent], steps_to_join(cell, apart, (double)node[k].reach));
            was_split |= !is_zero(steps[k]);
        }
        if (was_split && node[root].restraint >= 0)
            anchor =
                cell_nearest_steps(cell, dvec_sub(given[node[root].atom], reference[node[root].restraint]));
        for (int k = root; k < node[root].end; k++)
            joined[node[k].atom] = cell_shifted(cell, given[node[k].atom], dvec_add(steps[k], anchor));
    }
}

const RingClosure *find_endless_molecule(const Topology *topology, const Cell *cell, const DVec *position)
{
    const RingClosure *found = NULL;
    for (int c = 0; c < topology->closure_count && !(found && found->must_be_whole); c++)
        if (closes_across_cell(&topology->closure[c], cell, position))
            found = &topology->closure[c];
    return found;
}
