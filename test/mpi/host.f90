! A host with its own loop, on a communicator that leaves out the job's first rank. The others are dismissed after
! every force call, as by a host that has other work for them. Usage: host PRMTOP RESTART DEVICE
program host
    use mpi
    use bornwald
    use bornwald_mpi
    implicit none
    type(bw_error) :: error
    type(bw_team) :: team
    type(bw_system) :: system
    type(bw_options) :: options
    type(bw_context) :: context, second
    double precision, allocatable :: crd(:, :), frc(:, :)
    character(len=4096) :: word
    integer :: world_rank, rank, ranks, part, code, device, natom, step

    call MPI_Init(code)
    call MPI_Comm_rank(MPI_COMM_WORLD, world_rank, code)
    call MPI_Comm_split(MPI_COMM_WORLD, min(world_rank, 1), 0, part, code)
    call MPI_Comm_rank(part, rank, code)
    call MPI_Comm_size(part, ranks, code)
    call get_command_argument(3, word)
    read (word, *) device
    call expect(BW_ERROR_ARGUMENT, bw_team_create(MPI_COMM_NULL, team, error))
    call expect(BW_OK, bw_team_create(part, team, error))
    if (rank == 0) then
        call expect(BW_ERROR_ORDER, bw_team_serve(team, device, error))
        call load
    else
        call expect(BW_ERROR_ORDER, bw_team_dismiss(team, error))
    end if
    do step = 1, 3
        if (rank == 0) then
            call expect(BW_OK, bw_context_compute(context, natom, crd, frc, 0, error))
            call expect(BW_OK, bw_team_dismiss(team, error))
            crd = crd + 1d-4*frc
        else
            call expect(BW_OK, bw_team_serve(team, device, error))
        end if
        call MPI_Barrier(part, code)
    end do
    if (rank == 0) then
        print '(a, i2, es26.17)', 'ranks', ranks, sum(frc**2)
        call bw_context_destroy(context)
    end if
    call bw_team_destroy(team)
    call MPI_Finalize(code)

contains

    subroutine expect(wanted, status)
        integer, intent(in) :: wanted, status
        if (status == wanted) return
        print *, 'status', status, bw_message(error)
        call MPI_Abort(MPI_COMM_WORLD, 1, code)
    end subroutine

    subroutine load
        call get_command_argument(2, word)
        open (10, file=word, status='old', action='read')
        read (10, *)
        read (10, *) natom
        allocate (crd(3, natom), frc(3, natom))
        read (10, '(6f12.7)') crd
        close (10)
        call get_command_argument(1, word)
        call expect(BW_OK, bw_system_read_prmtop(word, system, error))
        call expect(BW_OK, bw_options_create(options, error))
        call expect(BW_OK, bw_options_set_int(options, BW_OPTION_SOLVENT, BW_SOLVENT_GB, error))
        call expect(BW_OK, bw_options_set_int(options, BW_OPTION_GB_MODEL, 5, error))
        call expect(BW_OK, bw_options_set_team(options, team, error))
        call expect(BW_OK, bw_context_create(system, options, device, context, error))
        if (ranks > 1) call expect(BW_ERROR_ORDER, bw_context_create(system, options, device, second, error))
    end subroutine
end program
