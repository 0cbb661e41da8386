#include "bonded/nmr_cpu.h"

#include <stdlib.h>

bw_status nmr_cpu_init(NmrTerms *terms, const Topology *topology, const Settings *settings, Error *error)
{
    const DynamicsSettings *dynamics = &settings->dynamics;
    const size_t points = (size_t)topology->nmr_point_count;
    const int capacity = nmr_log_capacity(topology->nmr_count, dynamics->nmr_log_interval);
    *terms = (NmrTerms){.count = topology->nmr_count,
                        .restraint = topology->nmr,
                        .member = topology->nmr_member,
                        .point = allocate(points, sizeof(NmrPoint), error),
                        .force = allocate(points, sizeof(DVec), error),
                        .ramp_count = dynamics->ramp_count,
                        .ramp = dynamics->ramp,
                        .log_interval = dynamics->nmr_log_interval,
                        .log_capacity = capacity,
                        .log = allocate((size_t)(capacity + 1) * (size_t)topology->nmr_count * NMR_COLUMNS,
                                        sizeof(double), error)};
    return terms->point && terms->force && terms->log ? BW_OK : BW_ERROR_MEMORY;
}

void nmr_cpu_free(NmrTerms *terms)
{
    free(terms->point);
    free(terms->force);
    free(terms->log);
}

void nmr_cpu_sum_points(const NmrTerms *terms, const Topology *topology, Home home, const DVec *position)
{
    for (int m = 0; m < topology->nmr_member_count; m++) {
        const NmrMember member = terms->member[m];
        if (!is_home(home, member.atom))
            continue;
        const NmrPoint moment = nmr_member_moment(position[member.atom], member.share);
        NmrPoint *point = terms->point + member.point;
        *point = (NmrPoint){point->x + moment.x, point->y + moment.y, point->z + moment.z};
    }
}

void nmr_cpu_add(const NmrTerms *terms, const Topology *topology, Home home, long long step,
                 NmrRecording recording, ForceAccumulator *accumulator, double energy[NMR_ENERGIES])
{
    Sum sum[NMR_ENERGIES] = {{0, 0}};
    for (int r = 0; r < terms->count; r++)
        sum_add(&sum[nmr_energy_slot(terms->restraint[r].kind)], nmr_evaluate(terms, r, step, recording));
    for (int kind = 0; kind < NMR_ENERGIES; kind++)
        energy[kind] = sum_value(sum[kind]);
    for (int m = 0; m < topology->nmr_member_count; m++)
        if (is_home(home, terms->member[m].atom))
            accumulate_force(accumulator, terms->member[m].atom, nmr_member_force(terms, terms->member[m]));
}
