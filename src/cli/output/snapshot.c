#include "cli/output/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "cli/output/alchemy_record.h"
#include "cli/setup/restart_state.h"

_Static_assert((int)BW_ENERGY_COUNT == (int)ENERGY_TERMS, "a record begins with the library's energies");

#define DYN_PER_CM_IN_BAR_ANGSTROM 0.01

enum {
    ENERGY_OUTPUTS = WRITE_MDOUT | WRITE_SAMPLE | WRITE_MDEN | WRITE_MINIMUM | WRITE_BOOST_LOG | WRITE_DVDL,
    RESTART_OUTPUTS = WRITE_RESTART | WRITE_NUMBERED_RESTART
};

int snapshot_has_tension(const Mdin *mdin)
{
    return mdin->ntp > 0 && mdin->barostat == 1 && mdin->csurften > 0;
}

int snapshot_needs_forces(const Mdin *mdin, unsigned wanted)
{
    return (wanted & WRITE_MDFRC) || (mdin->ntwf < 0 && (wanted & WRITE_MDCRD));
}

int snapshot_needs_report(const Mdin *mdin, unsigned wanted)
{
    return (wanted & (ENERGY_OUTPUTS | WRITE_BORN_RADII)) || snapshot_needs_forces(mdin, wanted);
}

static bw_status take_pressure(Snapshot *snapshot, const Mdin *mdin, const bw_context *context, Error *error)
{
    double *value = snapshot->record.value;
    TRY(bw_context_get_result(context, BW_RESULT_PRESSURE, &value[RECORD_PRESSURE], error));
    double *pressure = value + RECORD_AXIS_PRESSURE, *virial = value + RECORD_AXIS_VIRIAL;
    double *kinetic = value + RECORD_AXIS_MOLECULAR_KINETIC;
    for (int d = 0; d < 3; d++) {
        TRY(bw_context_get_result(context, (bw_result)(BW_RESULT_PRESSURE_X + d), &pressure[d], error));
        TRY(bw_context_get_result(context, (bw_result)(BW_RESULT_MOLECULAR_VIRIAL_X + d), &virial[d], error));
        TRY(bw_context_get_result(context, (bw_result)(BW_RESULT_MOLECULAR_KINETIC_X + d), &kinetic[d],
                                  error));
        value[RECORD_VIRIAL] += virial[d];
        value[RECORD_MOLECULAR_KINETIC] += kinetic[d];
    }
    if (snapshot_has_tension(mdin)) {
        const long long normal = mdin->csurften - 1;
        const double lateral = (pressure[(normal + 1) % 3] + pressure[(normal + 2) % 3]) / 2;
        value[RECORD_SURFACE_TENSION] = DYN_PER_CM_IN_BAR_ANGSTROM * snapshot->length_before[normal] *
                                        (pressure[normal] - lateral) / (double)mdin->ninterface;
    }
    return BW_OK;
}

static bw_status take_gradient(EnergyRecord *record, const Setup *setup, const bw_context *context,
                               Error *error)
{
    double atom = 0;
    char name[BW_TEXT_SIZE] = "";
    TRY(bw_context_get_result(context, BW_RESULT_RMS_GRADIENT, &record->rms_gradient, error));
    TRY(bw_context_get_result(context, BW_RESULT_MAX_GRADIENT, &record->max_gradient, error));
    TRY(bw_context_get_result(context, BW_RESULT_MAX_GRADIENT_ATOM, &atom, error));
    record->max_atom = atom > 0 ? (int)atom : 0;
    TRY(bw_system_get_name(setup->system, BW_NAME_ATOM, record->max_atom, name, error));
    (void)snprintf(record->max_atom_name, sizeof record->max_atom_name, "%.7s", name);
    return BW_OK;
}

static bw_status take_energies(Snapshot *snapshot, const Setup *setup, const bw_context *context,
                               Error *error)
{
    const Mdin *mdin = &setup->mdin;
    double *value = snapshot->record.value;
    memset(value, 0, sizeof snapshot->record.value);
    TRY(bw_context_get_energies(context, BW_ENERGY_COUNT, value, error));
    TRY(bw_context_get_result(context, BW_RESULT_POTENTIAL_ENERGY, &value[RECORD_POTENTIAL], error));
    for (int k = 0; (mdin->iamd || mdin->igamd) && k <= RECORD_TORSION_WEIGHT - RECORD_TOTAL_BOOST; k++)
        TRY(bw_context_get_result(context, (bw_result)(BW_RESULT_TOTAL_BOOST + k),
                                  &value[RECORD_TOTAL_BOOST + k], error));
    value[RECORD_BOOST] = value[RECORD_TOTAL_BOOST] + value[RECORD_TORSION_BOOST];
    value[RECORD_POTENTIAL] += value[RECORD_BOOST];
    value[RECORD_UNRESTRAINED] = value[RECORD_POTENTIAL] - value[ENERGY_RESTRAINT];
    for (int kind = 0; kind < NMR_ENERGIES; kind++)
        TRY(bw_context_get_nmr_energy(context, (bw_nmr_kind)kind, &value[RECORD_NMR + kind], error));
    if (mdin->icfe)
        TRY(alchemy_record_potential(value, snapshot->mbar_energy, context, error));
    if (mdin->imin)
        return take_gradient(&snapshot->record, setup, context, error);

    TRY(bw_context_get_result(context, BW_RESULT_KINETIC_ENERGY, &value[RECORD_KINETIC], error));
    TRY(bw_context_get_result(context, BW_RESULT_TEMPERATURE, &value[RECORD_TEMPERATURE], error));
    if (mdin->itgtmd) {
        TRY(bw_context_get_result(context, BW_RESULT_RMSD, &value[RECORD_RMSD], error));
        TRY(bw_context_get_result(context, BW_RESULT_TARGET_RMSD, &value[RECORD_TARGET_RMSD], error));
    }
    value[RECORD_TOTAL] = value[RECORD_POTENTIAL] + value[RECORD_KINETIC];
    if (mdin->icfe)
        TRY(alchemy_record_kinetic(value, context, error));
    if (mdin->ntb == 0)
        return BW_OK;
    memcpy(value + RECORD_CELL_LENGTH, snapshot->cell_length, sizeof snapshot->cell_length);
    TRY(bw_context_get_result(context, BW_RESULT_VOLUME, &value[RECORD_VOLUME], error));
    TRY(bw_context_get_result(context, BW_RESULT_DENSITY, &value[RECORD_DENSITY], error));
    return mdin->ntp > 0 && mdin->barostat == 1 ? take_pressure(snapshot, mdin, context, error) : BW_OK;
}

static bw_status reserve(DVec **array, int count, Error *error)
{
    if (!*array)
        *array = allocate((size_t)count, sizeof **array, error);
    return *array ? BW_OK : BW_ERROR_MEMORY;
}

static bw_status take_continuation(Snapshot *snapshot, const Setup *setup, bw_context *context, Error *error)
{
    Continuation *state = &snapshot->continuation;
    *state = (Continuation){.time_origin = setup->clock.origin,
                            .time_step = setup->clock.dt,
                            .step_origin = setup->clock.step_origin};
    TRY(state_get(context, state, error));
    TRY(state_get_gamd(context, &snapshot->gamd, error));
    if (setup->restraint_count == 0 || setup->mdin.ntp == 0)
        return BW_OK;
    TRY(reserve(&snapshot->reference, setup->restraint_count, error));
    state->reference_count = setup->restraint_count;
    state->reference = snapshot->reference;
    state->reference_source = setup->reference_source;
    return bw_context_get_references(context, setup->restraint_count, (double *)snapshot->reference, error);
}

static bw_status take_nmr_rows(Snapshot *snapshot, const Setup *setup, bw_context *context, Error *error)
{
    int64_t rows = 0;
    TRY(bw_context_get_int(context, BW_CONTEXT_NMR_LOG_ROWS, &rows, error));
    free(snapshot->nmr_rows);
    snapshot->nmr_row_count = (int)rows;
    snapshot->nmr_rows =
        allocate((size_t)rows * (size_t)setup->nmr_count, NMR_COLUMNS * sizeof(double), error);
    return snapshot->nmr_rows
               ? bw_context_take_nmr_log(context, (int)rows, setup->nmr_count, snapshot->nmr_rows, error)
               : BW_ERROR_MEMORY;
}

static bw_status take_born_radii(Snapshot *snapshot, int atoms, bw_context *context, Error *error)
{
    if (!snapshot->born_radius)
        snapshot->born_radius = allocate((size_t)atoms, sizeof(double), error);
    return snapshot->born_radius ? bw_context_get_born_radii(context, atoms, snapshot->born_radius, error)
                                 : BW_ERROR_MEMORY;
}

/* Of the end of a minimisation, or of a single point. */
static bw_status take_decomposition(Snapshot *snapshot, const Setup *setup, bw_context *context, Error *error)
{
    DecompositionTable *table = &snapshot->decomposition;
    const unsigned due = setup->mdin.imin ? WRITE_MINIMUM : WRITE_MDOUT;
    table->scheme = snapshot->wanted & due ? (int)setup->mdin.idecomp : 0;
    if (!table->scheme)
        return BW_OK;
    table->residue_count = setup->residue_count;
    table->role = setup->role;
    if (!table->row)
        table->row = allocate((size_t)setup->decomposition_rows, sizeof *table->row, error);
    if (!table->row)
        return BW_ERROR_MEMORY;
    return bw_context_decompose(context, table->scheme, table->residue_count, table->role,
                                setup->decomposition_rows, (double *)table->row, (double *)table->sum, error);
}

bw_status snapshot_take(Snapshot *snapshot, const Setup *setup, bw_context *context, Error *error)
{
    const Mdin *mdin = &setup->mdin;
    const unsigned wanted = snapshot->wanted;
    const int atoms = setup->start.atom_count,
              dynamic_restart = mdin->imin == 0 && (wanted & RESTART_OUTPUTS);
    if (mdin->ntb > 0)
        TRY(state_get_cell(context, snapshot->cell_length, snapshot->cell_angle, error));
    if (wanted & ENERGY_OUTPUTS)
        TRY(take_energies(snapshot, setup, context, error));
    TRY(take_decomposition(snapshot, setup, context, error));
    if (wanted & WRITE_DUMPAVE)
        TRY(take_nmr_rows(snapshot, setup, context, error));
    if (wanted & WRITE_BORN_RADII)
        TRY(take_born_radii(snapshot, atoms, context, error));
    if (wanted & (WRITE_MDCRD | RESTART_OUTPUTS)) {
        TRY(reserve(&snapshot->position, atoms, error));
        TRY(bw_context_get_positions(context, atoms, (double *)snapshot->position, 0, error));
    }
    if (dynamic_restart || (wanted & WRITE_MDVEL) || (mdin->ntwv < 0 && (wanted & WRITE_MDCRD))) {
        TRY(reserve(&snapshot->velocity, atoms, error));
        TRY(bw_context_get_velocities(context, atoms, (double *)snapshot->velocity, 0, error));
    }
    if (snapshot_needs_forces(mdin, wanted)) {
        TRY(reserve(&snapshot->force, atoms, error));
        if (mdin->imin)
            TRY(bw_context_evaluate(context, 0, error));
        TRY(bw_context_get_forces(context, atoms, (double *)snapshot->force, 0, error));
    }
    return dynamic_restart ? take_continuation(snapshot, setup, context, error) : BW_OK;
}

void snapshot_free(Snapshot *snapshot)
{
    free(snapshot->position);
    free(snapshot->velocity);
    free(snapshot->force);
    free(snapshot->reference);
    free(snapshot->nmr_rows);
    free(snapshot->born_radius);
    free(snapshot->decomposition.row);
    memset(snapshot, 0, sizeof *snapshot);
}
