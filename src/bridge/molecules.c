#include "bridge/molecules.h"

static int are_in_doubt(const bw_system *system, const Settings *settings)
{
    return settings->solvent == SOLVENT_PME && system->has_masses && !system->topology.from_prmtop &&
           !system->topology.named_molecule;
}

int molecules_follow_exclusions(const bw_system *system, const Settings *settings)
{
    const Topology *given = &system->topology;
    return are_in_doubt(system, settings) && given->bond_count == 0 &&
           given->exclusion_start[given->atom_count] > 0;
}

static bw_status refuse_bonds_between_molecules(const Topology *given, Error *error)
{
    for (int b = 0; b < given->bond_count; b++) {
        const int i = given->bond[b].atom[0], j = given->bond[b].atom[1];
        if (given->named_molecule[i] != given->named_molecule[j])
            return FAIL(error, BW_ERROR_INPUT,
                        "bond %d joins %s and %s, which BW_ATOM_MOLECULE puts in different molecules; give "
                        "both the same number",
                        b + 1, topology_describe_atom(given, i).text, topology_describe_atom(given, j).text);
    }
    return BW_OK;
}

static void warn_of_exclusions_between_molecules(bw_context *context)
{
    const Topology *topology = &context->topology;
    for (int i = 0; i < topology->atom_count; i++)
        for (int e = topology->exclusion_start[i]; e < topology->exclusion_start[i + 1]; e++) {
            const int j = topology->exclusion[e];
            if (topology->molecule_of[i] == topology->molecule_of[j])
                continue;
            warnings_add(
                &context->warnings, WARNING_MOLECULES,
                "%s and %s exclude each other, but no bonds join them, so the molecular virial and the "
                "barostats take them for different molecules. Name the molecules with BW_ATOM_MOLECULE.",
                topology_describe_atom(topology, i).text, topology_describe_atom(topology, j).text);
            return;
        }
}

bw_status check_molecules(bw_context *context, const bw_system *system, Error *error)
{
    const Settings *settings = &context->options.settings;
    if (system->topology.named_molecule)
        return refuse_bonds_between_molecules(&system->topology, error);
    if (molecules_follow_exclusions(system, settings))
        warnings_add(&context->warnings, WARNING_MOLECULES,
                     "the system has masses but no bonds, so the molecular virial and the barostats take its "
                     "%d molecules from the exclusions. Name the molecules with BW_ATOM_MOLECULE.",
                     context->topology.molecule_count);
    else if (are_in_doubt(system, settings))
        warn_of_exclusions_between_molecules(context);
    return BW_OK;
}
