! Two ions 4 A apart in vacuum, through the analyses of the Fortran module.
program analyses
    use, intrinsic :: iso_c_binding, only: c_double
    use bornwald
    implicit none

    integer, parameter :: dp = c_double
    real(dp), parameter :: crd(3, 2) = reshape([0, 0, 0, 4, 0, 0], [3, 2]), k = BW_CHARGE_FACTOR**2
    type(bw_system) :: system
    type(bw_options) :: options
    type(bw_context) :: context
    type(bw_error) :: error
    real(dp) :: shares(BW_ENERGY_COUNT, 2), potentials(2), fields(3, 2)
    real(dp) :: rows(BW_DECOMPOSED_COUNT, 2, 2), sums(BW_DECOMPOSED_COUNT, BW_SUM_COUNT)
    character(len=8) :: gpu
    integer :: device = BW_DEVICE_CPU
    real(dp) :: tolerance

    call get_command_argument(1, gpu)
    if (gpu /= '') read (gpu, *) device
    tolerance = merge(1e-9_dp, 1e-4_dp, device == BW_DEVICE_CPU) ! a GPU's terms are floats

    call ok(bw_system_create(2, system, error))
    call ok(bw_system_set_atom_reals(system, BW_ATOM_CHARGE, 2, [1.0_dp, -2.0_dp], error))
    call ok(bw_system_set_names(system, BW_NAME_ATOM, 2, ['Na+ ', 'O   '], error))
    call ok(bw_system_set_amber_residues(system, 2, 2, [1, 2], ['ION ', 'OXI '], error))
    call ok(bw_options_create(options, error))
    call ok(bw_options_set_int(options, BW_OPTION_SOLVENT, BW_SOLVENT_VACUUM, error))
    call ok(bw_context_create(system, options, device, context, error))
    call ok(bw_context_set_positions(context, 2, crd, 0, error))

    call ok(bw_context_compute_atom_energies(context, 2, BW_ENERGY_COUNT, shares, error))
    call expect(shares(BW_ENERGY_COULOMB, :), [-k/4, -k/4])
    call ok(bw_context_compute_atom_potentials(context, 2, potentials, fields, error))
    call expect([potentials, fields(1, :)], [-k/2, k/4, k/8, k/16])
    call ok(bw_context_compute_point_potentials(context, 1, [2.0_dp, 0.0_dp, 0.0_dp], potentials, fields, error))
    call expect([potentials(1), fields(1, 1)], [-k/2, 3*k/4])
    call ok(bw_context_decompose(context, 1, 2, [BW_ROLE_RECEPTOR, BW_ROLE_LIGAND] + BW_ROLE_LISTED, 2, rows, sums, &
                                 error))
    call expect([rows(BW_DECOMPOSED_COULOMB, :, :)], [-k/4, 0.0_dp, -k/4, 0.0_dp])
    call expect([sums(BW_DECOMPOSED_COULOMB, BW_SUM_DIRECT)], [-k/2])

    call bw_context_destroy(context)
    call bw_options_destroy(options)
    call bw_system_destroy(system)
    print '(a)', 'passed'

contains

    subroutine ok(status)
        integer, intent(in) :: status
        if (status == BW_OK) return
        print '(a)', bw_message(error)
        stop 1
    end subroutine

    subroutine expect(found, expected)
        real(dp), intent(in) :: found(:), expected(:)
        if (all(abs(found - expected) < tolerance)) return
        print *, found, 'instead of', expected
        stop 1
    end subroutine
end program
