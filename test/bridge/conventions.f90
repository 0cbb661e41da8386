! The Fortran module counts from 1 and passes texts both ways. Stops at the first surprise.
module bias
    use, intrinsic :: iso_c_binding
    implicit none
contains
    integer(c_int) function pull(data, step, is_trial, cell, count, crd, frc, energy) bind(c)
        type(c_ptr), value :: data, cell
        integer(c_int64_t), value :: step
        integer(c_int), value :: is_trial, count
        real(c_double), intent(in) :: crd(3, count)
        real(c_double), intent(inout) :: frc(3, count), energy
        frc = -2*crd
        energy = sum(crd**2)
        pull = merge(0_c_int, 1_c_int, c_associated(cell) .and. .not. c_associated(data) .and. step + is_trial == 1)
    end function
end module

program conventions
    use, intrinsic :: iso_c_binding, only: c_double, c_float, c_funloc, c_int64_t, c_null_ptr
    use bias, only: pull
    use bornwald
    implicit none

    integer, parameter :: dp = c_double
    real(dp), parameter :: crd(3, 3) = reshape([0, 0, 0, 2, 0, 0, 0, 9, 0], [3, 3])
    type(bw_system) :: system
    type(bw_options) :: options
    type(bw_context) :: context
    type(bw_error) :: error
    character(len=40) :: text
    integer :: numbers(3), atoms(2, 1), has_hydrogen(1), contents
    real(dp) :: velocities(3, 3), cell(6)
    real(c_float) :: single(3, 3)
    integer(c_int64_t) :: seed
    real(dp) :: k(1), length(1), value, frc(3, 3), energies(BW_ENERGY_COUNT), state(BW_STATE_COUNT)
    character(len=8) :: gpu
    integer :: device = BW_DEVICE_CPU
    real(dp) :: tolerance

    call get_command_argument(1, gpu)
    if (gpu /= '') read (gpu, *) device
    tolerance = merge(1e-8_dp, 1e-4_dp, device == BW_DEVICE_CPU) ! a GPU's terms are floats

    call expect(index(bw_version(), '.') > 1, 'version')
    call ok(bw_system_create(3, system, error))
    call ok(bw_system_set_atom_reals(system, BW_ATOM_MASS, 3, [1.0_dp, 12.0_dp, 23.0_dp], error))
    call ok(bw_system_set_names(system, BW_NAME_ATOM, 3, ['H1  ', 'C1  ', 'Na+ '], error))
    call ok(bw_system_set_amber_residues(system, 3, 2, [1, 3], ['MOL ', 'ION '], error))
    call ok(bw_system_get_name(system, BW_NAME_ATOM_IN_FULL, 3, text, error))
    call expect(text == 'atom 3 (Na+ of ION 2)', text)
    call ok(bw_system_get_atom_ints(system, BW_ATOM_RESIDUE, 3, numbers, error))
    call expect(all(numbers == [1, 1, 2]), 'residues')
    call ok(bw_system_select(system, '@1 <@ 3.0   ', 3, numbers, error, crd))
    call expect(all(numbers == [1, 1, 0]), 'mask')

    call ok(bw_system_set_amber_bonds(system, 1, 1, [0, 3, 2], 2, [0.0_dp, 10.0_dp], [0.0_dp, 1.5_dp], error))
    call ok(bw_system_get_bonds(system, 1, atoms, k, length, has_hydrogen, error))
    call expect(all(atoms(:, 1) == [1, 2]) .and. has_hydrogen(1) == 1, 'bond')
    call ok(bw_system_set_restraints(system, 1, [3], [2.0_dp], [0.0_dp, 0.0_dp, 0.0_dp], error))

    call refused(bw_system_set_exclusions(system, 1, [0, 1], error), 'counting from 0')
    ! With integers of 64 bits, this index would wrap around to atom 3.
    call refused(bw_system_set_exclusions(system, 1, [1, 3 + 2**(bit_size(1)/2)], error), 'atoms[1]')
    call refused(bw_system_set_amber_exclusions(system, 3, [1, 1, 1], 3, [2, 4, 0], error), 'natex: entry 2 is 4')
    call refused(bw_system_set_amber_exclusions(system, 3, [2, 1, 1], 3, [2, 3, 0], error), 'nnb')
    call refused(bw_system_set_amber_lj(system, 3, [1, 1, 1], 1, [2], k, k, error), 'ico: entry 1 is 2')
    call refused(bw_system_set_amber_lj(system, 3, [1, 0, 1], 1, [1], k, k, error), 'iac: entry 2 is 0')
    call refused(bw_system_set_amber_bonds(system, 0, 1, [0, 3, 2], 1, k, length, error), 'bond types')

    open (10, file='inpcrd')
    write (10, '(a/i5/(6f12.7))') 'title', 3, crd
    close (10)
    call ok(bw_system_read_restart(system, 'inpcrd   ', 3, frc, velocities, cell, contents, error))
    call expect(contents == 0 .and. all(abs(frc - crd) < 1e-7_dp), 'restart')

    call ok(bw_options_create(options, error))
    call ok(bw_options_set_int(options, BW_OPTION_SOLVENT, BW_SOLVENT_VACUUM, error))
    call ok(bw_options_set_int(options, BW_OPTION_SEED, 42, error))
    call ok(bw_context_create(system, options, device, context, error))
    call ok(bw_options_get_int(bw_context_options(context), BW_OPTION_SEED, seed, error))
    call expect(seed == 42 .and. bw_context_warning(context, 1) == '', 'options in force')
    call ok(bw_context_get_molecules(context, 3, numbers, error))
    call expect(all(numbers == [1, 1, 2]), 'molecules')

    call ok(bw_context_compute(context, 3, crd, frc, BW_WANT_ENERGY, error))
    call ok(bw_context_get_energies(context, BW_ENERGY_COUNT, energies, error))
    call expect(abs(energies(BW_ENERGY_BOND) - 2.5_dp) + abs(energies(BW_ENERGY_RESTRAINT) - 162) < tolerance, 'energies')
    call expect(abs(frc(1, 1) - 10) + abs(frc(2, 3) + 36) < tolerance, 'forces')
    call ok(bw_context_begin_forces(context, 3, crd, 0, error))
    call ok(bw_context_finish_forces_single(context, 3, single, 0, error))
    call ok(bw_context_begin_forces_single(context, 3, real(crd, c_float), 0, error))
    call ok(bw_context_finish_forces(context, 3, frc, BW_ADD_FORCES, error))
    call ok(bw_context_await_forces(context, error))
    call expect(abs(single(1, 1) - 10) + abs(frc(2, 3) + 72) < tolerance, 'a force call in two halves')
    call ok(bw_context_set_restraint_weights(context, 1, [1.0_dp], error))
    call ok(bw_context_set_lj(context, 1, [0.0_dp], [64.0_dp], error))
    call ok(bw_context_evaluate(context, BW_WANT_ENERGY, error))
    call ok(bw_context_get_energies(context, BW_ENERGY_COUNT, energies, error))
    call expect(abs(energies(BW_ENERGY_RESTRAINT) - 81) + abs(energies(BW_ENERGY_LJ) + 1) < 1e-3_dp, 'new tables')
    call ok(bw_context_minimise(context, 1, error))
    call ok(bw_context_get_result(context, BW_RESULT_MAX_GRADIENT_ATOM, value, error))
    call expect(nint(value) == 3, 'the atom with the largest gradient')
    call ok(bw_context_advance(context, 4, 0, error))
    call ok(bw_context_get_state(context, BW_STATE_COUNT, state, error))
    call expect(nint(state(BW_STATE_STEP)) == 4, 'step')
    call ok(bw_context_time_stages(context, 1, error))
    call ok(bw_context_get_stage(context, 1, text, value, error))
    call refused(bw_context_get_stage(context, 0, text, value, error), 'index')

    call bw_context_destroy(context)
    call ok(bw_system_set_atom_ints(system, BW_ATOM_MOLECULE, 3, [3, 3, 3], error))
    call ok(bw_options_set_int(options, BW_OPTION_SPREAD_NET_CHARGE, 0, error))
    call ok(bw_context_create(system, options, BW_DEVICE_NONE, context, error))
    call ok(bw_context_get_molecules(context, 3, numbers, error))
    call expect(all(numbers == 1), 'named molecules')

    ! The bond reaches across the cell, and is in the direct part.
    call bw_context_destroy(context)
    call ok(bw_options_set_int(options, BW_OPTION_SOLVENT, BW_SOLVENT_PME, error))
    cell = [20, 20, 20, 90, 90, 90]
    call ok(bw_context_create(system, options, device, context, error, cell=cell))
    frc = crd
    frc(1, 2) = -18
    call ok(bw_context_set_positions(context, 3, frc, 0, error))
    call ok(bw_context_evaluate(context, BW_WANT_ENERGY + BW_ONLY_DIRECT, error))
    call ok(bw_context_get_energies(context, BW_ENERGY_COUNT, energies, error))
    call expect(abs(energies(BW_ENERGY_BOND) - 2.5_dp) < tolerance, 'a wrapped atom')
    call ok(bw_context_evaluate(context, BW_WANT_ENERGY + BW_ONLY_RECIPROCAL, error))
    call ok(bw_context_get_energies(context, BW_ENERGY_COUNT, energies, error))
    call expect(all(abs(energies) < tolerance), 'the reciprocal part')
    call ok(bw_context_set_force_callback(context, 1, [3], c_funloc(pull), c_null_ptr, error))
    call ok(bw_context_start(context, error))
    call ok(bw_context_get_result(context, BW_RESULT_CALLBACK_ENERGY, value, error))
    call expect(abs(value - 81) < tolerance, 'a callback on the third atom')
    call ok(bw_system_set_atom_ints(system, BW_ATOM_IS_FROZEN, 3, [0, 1, 0], error))
    call ok(bw_system_get_atom_ints(system, BW_ATOM_IS_FROZEN, 3, numbers, error))
    call expect(all(numbers == [0, 1, 0]), 'flags are not shifted')

    call bw_context_destroy(context)
    call bw_options_destroy(options)
    call bw_system_destroy(system)
    print '(a)', 'passed'

contains

    subroutine expect(condition, what)
        logical, intent(in) :: condition
        character(len=*), intent(in) :: what
        if (condition) return
        print '(2a)', 'failed: ', what
        stop 1
    end subroutine

    subroutine ok(status)
        integer, intent(in) :: status
        call expect(status == BW_OK, bw_message(error))
    end subroutine

    subroutine refused(status, words)
        integer, intent(in) :: status
        character(len=*), intent(in) :: words
        call expect(status == BW_ERROR_ARGUMENT .and. index(bw_message(error), words) > 0, words)
    end subroutine

end program
