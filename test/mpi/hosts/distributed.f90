! A host whose ranks each have some of the atoms, with a PME and a GB context on one communicator. Each rank holds
! the results to the bits of a serial context of its own. Usage: host DEVICE, in a folder with dat/'s systems.
program host
    use mpi
    use bornwald
    use bornwald_mpi
    implicit none
    type model
        type(bw_context) :: serial
        type(bw_distributed) :: shared
        double precision :: box(6)
        double precision, allocatable :: crd(:, :)
    end type
    type(model) :: pme, gb
    type(bw_error) :: error
    type(bw_team) :: team
    type(bw_context) :: inner
    character(len=16) :: word
    double precision :: virial(3, 3), serial_virial(3, 3), frc(3, 1)
    integer :: rank, ranks, code, device, step

    call MPI_Init(code)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, code)
    call get_command_argument(1, word)
    read (word, *) device
    call expect(BW_OK, bw_team_create(MPI_COMM_WORLD, team, error))
    call load(pme, 'peptide_water', .true.)
    call load(gb, 'peptide_gb', .false.)
    do step = 1, 3
        call compare(pme, BW_WANT_ENERGY + BW_WANT_VIRIAL)
        call compare(gb, BW_WANT_ENERGY)
        call expect(BW_OK, bw_distributed_get_virial(pme%shared, virial, error))
        call expect(BW_OK, bw_context_get_virial(pme%serial, serial_virial, error))
        call require(all(virial == serial_virial .and. virial /= 0))
        pme%box(:3) = 1.001d0*pme%box(:3)
        call expect(BW_OK, bw_distributed_set_cell(pme%shared, pme%box, error))
        call expect(BW_OK, bw_context_set_cell(pme%serial, pme%box, error))
    end do
    call expect(merge(BW_OK, BW_ERROR_ORDER, rank == 0), bw_distributed_get_context(gb%shared, inner, error))
    if (rank == 0) call expect(BW_OK, bw_context_get_result(inner, BW_RESULT_POTENTIAL_ENERGY, frc(1, 1), error))
    do step = 0, 1
        call expect(BW_ERROR_ARGUMENT, &
                    bw_distributed_compute(gb%shared, merge(1, 0, rank == 0), [step], gb%crd, frc, 0, error))
        if (rank == ranks - 1) print '(a)', bw_message(error)
    end do
    call bw_distributed_destroy(pme%shared)
    call bw_distributed_destroy(gb%shared)
    call bw_team_destroy(team)
    call MPI_Finalize(code)

contains

    subroutine require(is_true)
        logical, intent(in) :: is_true
        if (is_true) return
        print *, 'rank', rank, 'fails; the last message: ', bw_message(error)
        call MPI_Abort(MPI_COMM_WORLD, 1, code)
    end subroutine

    subroutine expect(wanted, status)
        integer, intent(in) :: wanted, status
        call require(status == wanted)
    end subroutine

    subroutine load(self, name, is_periodic)
        type(model), intent(out) :: self
        character(len=*), intent(in) :: name
        logical, intent(in) :: is_periodic
        type(bw_system) :: system
        type(bw_options) :: options
        double precision, allocatable :: vel(:, :)
        integer :: natom
        open (10, file=name//'/inpcrd', status='old', action='read')
        read (10, *)
        read (10, *) natom
        allocate (self%crd(3, natom), vel(3, natom))
        read (10, '(6f12.7)') self%crd
        read (10, '(6f12.7)') vel
        if (is_periodic) read (10, '(6f12.7)') self%box
        close (10)
        call expect(BW_OK, bw_system_read_prmtop(name//'/prmtop', system, error))
        call expect(BW_OK, bw_options_create(options, error))
        if (is_periodic) then
            call expect(BW_OK, bw_context_create(system, options, device, self%serial, error, cell=self%box))
            call expect(BW_OK, bw_distributed_create(team, system, options, device, self%shared, error, cell=self%box))
        else
            call expect(BW_OK, bw_options_set_int(options, BW_OPTION_SOLVENT, BW_SOLVENT_GB, error))
            call expect(BW_OK, bw_options_set_int(options, BW_OPTION_GB_MODEL, 5, error))
            call expect(BW_OK, bw_context_create(system, options, device, self%serial, error))
            call expect(BW_OK, bw_distributed_create(team, system, options, device, self%shared, error))
        end if
    end subroutine

    ! The atoms are dealt backwards, at step s to the last s ranks.
    subroutine compare(self, flags)
        type(model), intent(inout) :: self
        integer, intent(in) :: flags
        double precision :: whole(3, size(self%crd, 2)), mine(3, size(self%crd, 2))
        double precision :: energies(BW_ENERGY_COUNT), serial_energies(BW_ENERGY_COUNT)
        integer :: atoms(size(self%crd, 2)), natom, own, i
        natom = size(self%crd, 2)
        own = 0
        do i = natom, 1, -1
            if (ranks - 1 - mod(i, min(step, ranks)) /= rank) cycle
            own = own + 1
            atoms(own) = i
        end do
        call expect(BW_OK, bw_distributed_compute(self%shared, own, atoms, self%crd(:, atoms(:own)), mine, flags, error))
        call expect(BW_OK, bw_context_compute(self%serial, natom, self%crd, whole, flags, error))
        call require(all(mine(:, :own) == whole(:, atoms(:own))))
        call expect(BW_OK, bw_distributed_get_energies(self%shared, BW_ENERGY_COUNT, energies, error))
        call expect(BW_OK, bw_context_get_energies(self%serial, BW_ENERGY_COUNT, serial_energies, error))
        call require(all(energies == serial_energies) .and. energies(BW_ENERGY_COULOMB) < 0)
        self%crd = self%crd + 1d-4*whole
    end subroutine
end program
