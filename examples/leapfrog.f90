! A Fortran host in pmemd's mould. It reads the prmtop itself, hands its arrays over, and runs its own leapfrog
! loop, asking bornwald for the forces at each step.
!
!     leapfrog PRMTOP RESTART NEW_RESTART STEPS DEVICE
!
! DEVICE is cpu or a GPU's number. A prmtop with a box runs under PME, and one without under GB (igb=5).
! The host has no constraints, so a step is 0.5 fs.
program leapfrog
    use amber_files
    use bornwald
    implicit none

    real(dp), parameter :: dt = 0.0005_dp, h = dt*BW_TIME_FACTOR
    type(parm_data) :: parm
    type(bw_context) :: context
    type(bw_error) :: error
    real(dp), allocatable :: crd(:, :), vel(:, :), frc(:, :), box(:)
    real(dp) :: energies(BW_ENERGY_COUNT), kinetic, kick(3)
    integer :: nstlim, step, atom

    if (command_argument_count() /= 5) call quit('usage: leapfrog PRMTOP RESTART NEW_RESTART STEPS DEVICE')
    call read_prmtop(argument(1), parm)
    allocate (crd(3, parm%natom), vel(3, parm%natom), frc(3, parm%natom), box(merge(6, 0, parm%ifbox > 0)))
    call read_restart(argument(2), crd, vel, box)
    nstlim = number(argument(4))
    call set_up()

    print '(a6, 5a16)', 'step', 'potential', 'kinetic', 'total', 'Coulomb', 'GB'
    do step = 1, nstlim
        call check(bw_context_compute(context, parm%natom, crd, frc, BW_WANT_ENERGY, error))
        call check(bw_context_get_energies(context, BW_ENERGY_COUNT, energies, error))
        kinetic = 0
        do atom = 1, parm%natom
            kick = h*frc(:, atom)/parm%mass(atom)
            kinetic = kinetic + parm%mass(atom)*sum((vel(:, atom) + kick/2)**2)/2
            vel(:, atom) = vel(:, atom) + kick
            crd(:, atom) = crd(:, atom) + h*vel(:, atom)
        end do
        print '(i6, 5f16.4)', step, sum(energies), kinetic, sum(energies) + kinetic, energies(BW_ENERGY_COULOMB), &
            energies(BW_ENERGY_GB)
    end do

    call bw_context_destroy(context)
    call write_restart(argument(3), crd, vel, box)

contains

    subroutine check(status)
        integer, intent(in) :: status
        if (status /= BW_OK) call quit(bw_message(error))
    end subroutine

    subroutine describe(system)
        type(bw_system), intent(out) :: system
        integer :: n
        n = parm%natom
        call check(bw_system_create(n, system, error))
        call check(bw_system_set_atom_reals(system, BW_ATOM_AMBER_CHARGE, n, parm%charge, error))
        call check(bw_system_set_amber_lj(system, n, parm%iac, parm%ntypes, parm%ico, parm%cn1, parm%cn2, error))
        call check(bw_system_set_amber_exclusions(system, n, parm%numex, parm%nnb, parm%natex, error))
        call check(bw_system_set_amber_bonds(system, parm%nbonh, parm%nbond, parm%bonds, parm%numbnd, parm%rk, &
                                             parm%req, error))
        call check(bw_system_set_amber_angles(system, parm%nangle, parm%angles, parm%numang, parm%tk, parm%teq, error))
        call check(bw_system_set_amber_dihedrals(system, parm%nphi, parm%dihedrals, parm%nptra, parm%pk, parm%pn, &
                                                 parm%phase, parm%scee, parm%scnb, error))
        call check(bw_system_set_atom_reals(system, BW_ATOM_GB_RADIUS, n, parm%radii, error))
        call check(bw_system_set_atom_reals(system, BW_ATOM_GB_SCREEN, n, parm%screen, error))
        ! Some GB models need the rest, and messages name atoms by it.
        call check(bw_system_set_atom_ints(system, BW_ATOM_ATOMIC_NUMBER, n, parm%atomic_number, error))
        call check(bw_system_set_names(system, BW_NAME_ATOM, n, parm%igraph, error))
        call check(bw_system_set_names(system, BW_NAME_ATOM_TYPE, n, parm%isymbl, error))
        call check(bw_system_set_amber_residues(system, n, parm%nres, parm%ipres, parm%labres, error))
    end subroutine

    subroutine set_up()
        type(bw_system) :: system
        type(bw_options) :: options
        integer :: device, i
        device = BW_DEVICE_CPU
        if (argument(5) /= 'cpu') device = number(argument(5))
        call describe(system)
        call check(bw_options_create(options, error))
        if (parm%ifbox > 0) then
            call check(bw_options_set_real(options, BW_OPTION_CUTOFF, 8.0_dp, error))
            call check(bw_context_create(system, options, device, context, error, cell=box))
        else
            call check(bw_options_set_int(options, BW_OPTION_SOLVENT, BW_SOLVENT_GB, error))
            call check(bw_options_set_int(options, BW_OPTION_GB_MODEL, 5, error))
            call check(bw_context_create(system, options, device, context, error))
        end if
        call bw_options_destroy(options)
        call bw_system_destroy(system)
        i = 1
        do while (bw_context_warning(context, i) /= '')
            print '(2a)', 'warning: ', bw_context_warning(context, i)
            i = i + 1
        end do
    end subroutine

    function argument(position) result(text)
        integer, intent(in) :: position
        character(len=:), allocatable :: text
        integer :: length
        call get_command_argument(position, length=length)
        allocate (character(len=length) :: text)
        call get_command_argument(position, text)
    end function

    integer function number(text)
        character(len=*), intent(in) :: text
        integer :: status
        read (text, *, iostat=status) number
        if (status /= 0) call quit(text//' is not a whole number')
    end function

end program
