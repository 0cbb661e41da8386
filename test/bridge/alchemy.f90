! A soft ion that vanishes 2 A from another, in vacuum, through the Fortran module.
program alchemy
    use, intrinsic :: iso_c_binding, only: c_double
    use bornwald
    implicit none

    integer, parameter :: dp = c_double
    real(dp), parameter :: crd(3, 2) = reshape([0, 0, 0, 2, 0, 0], [3, 2])
    type(bw_system) :: system
    type(bw_options) :: options
    type(bw_context) :: context
    type(bw_error) :: error
    real(dp) :: found(3), unmixed(BW_ENERGY_COUNT)
    integer :: status(12)
    character(len=8) :: gpu
    integer :: device = BW_DEVICE_CPU
    real(dp) :: tolerance

    call get_command_argument(1, gpu)
    if (gpu /= '') read (gpu, *) device
    tolerance = merge(1e-8_dp, 1e-4_dp, device == BW_DEVICE_CPU) ! a GPU's terms are floats

    status(1) = bw_system_create(2, system, error)
    status(2) = bw_system_set_atom_reals(system, BW_ATOM_AMBER_CHARGE, 2, [2.0_dp, 4.0_dp], error)
    status(3) = bw_system_set_atom_ints(system, BW_ATOM_TI_REGION, 2, [1, 0], error)
    status(4) = bw_system_set_atom_ints(system, BW_ATOM_IS_SOFT, 2, [1, 0], error)
    status(5) = bw_options_create(options, error)
    status(6) = bw_options_set_int(options, BW_OPTION_SOLVENT, BW_SOLVENT_VACUUM, error)
    status(7) = bw_context_create(system, options, device, context, error)
    status(8) = bw_context_set_positions(context, 2, crd, 0, error)
    status(9) = bw_context_set_lambda(context, 1.0_dp, error)
    status(10) = bw_context_set_lambda_states(context, 2, [0.0_dp, 0.5_dp], error)
    status(11) = bw_context_evaluate(context, BW_WANT_ENERGY, error)
    status(12) = bw_context_get_result(context, BW_RESULT_DVDL, found(1), error)
    if (any(status /= BW_OK)) stop 1
    if (bw_context_get_lambda_energies(context, 2, found(2:3), error) /= BW_OK) stop 2
    if (bw_context_get_soft_energies(context, 1, BW_ENERGY_COUNT, unmixed, error) /= BW_OK) stop 3
    ! The energy is (1 - lambda) 8 / sqrt(4 + 12 lambda).
    if (any(abs(found - [-2.0_dp, 4.0_dp, 4/sqrt(10.0_dp)]) > tolerance) .or. any(abs(unmixed) > 0)) stop 4

    call bw_context_destroy(context)
    call bw_options_destroy(options)
    call bw_system_destroy(system)
    print '(a)', 'passed'
end program
