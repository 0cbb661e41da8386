! The Fortran interface to bornwald_mpi.h, which documents each call. A communicator is the integer of "use mpi",
! or the MPI_VAL of an mpi_f08 one. Atoms count from 1. The module's pkg-config package is bornwald-mpi-fortran.
module bornwald_mpi
    use, intrinsic :: iso_c_binding
    use bornwald, only: bw_context, bw_error, bw_options, bw_system
    implicit none
    private
    public :: bw_team_create, bw_team_destroy, bw_options_set_team, bw_team_serve, bw_team_dismiss
    public :: bw_distributed_create, bw_distributed_destroy, bw_distributed_set_cell, bw_distributed_compute
    public :: bw_distributed_get_energies, bw_distributed_get_virial, bw_distributed_get_context

    type, bind(c), public :: bw_team
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(c), public :: bw_distributed
        type(c_ptr) :: handle = c_null_ptr
    end type

    interface
        integer(c_int) function bw_team_create(communicator, team, error) bind(c, name='bw_team_create_fortran')
            import
            integer(c_int), value :: communicator
            type(bw_team), intent(out) :: team
            type(bw_error), intent(inout) :: error
        end function
        subroutine bw_team_destroy(team) bind(c)
            import
            type(bw_team), value :: team
        end subroutine
        integer(c_int) function bw_options_set_team(options, team, error) bind(c)
            import
            type(bw_options), value :: options
            type(bw_team), value :: team
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_team_serve(team, device, error) bind(c)
            import
            type(bw_team), value :: team
            integer(c_int), value :: device
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_team_dismiss(team, error) bind(c)
            import
            type(bw_team), value :: team
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function create(team, system, options, cell, device, distributed, error) &
            bind(c, name='bw_distributed_create')
            import
            type(bw_team), value :: team
            type(bw_system), value :: system
            type(bw_options), value :: options
            type(c_ptr), value :: cell
            integer(c_int), value :: device
            type(bw_distributed), intent(out) :: distributed
            type(bw_error), intent(inout) :: error
        end function
        subroutine bw_distributed_destroy(distributed) bind(c)
            import
            type(bw_distributed), value :: distributed
        end subroutine
        integer(c_int) function bw_distributed_set_cell(distributed, cell, error) bind(c)
            import
            type(bw_distributed), value :: distributed
            real(c_double), intent(in) :: cell(6)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_distributed_compute(distributed, count, atoms, positions, forces, flags, error) &
            bind(c, name='bw_distributed_compute_fortran')
            import
            type(bw_distributed), value :: distributed
            integer(c_int), value :: count, flags
            integer(c_int), intent(in) :: atoms(*)
            real(c_double), intent(in) :: positions(3, *)
            real(c_double), intent(inout) :: forces(3, *)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_distributed_get_energies(distributed, count, energies, error) bind(c)
            import
            type(bw_distributed), value :: distributed
            integer(c_int), value :: count
            real(c_double), intent(out) :: energies(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_distributed_get_virial(distributed, virial, error) bind(c)
            import
            type(bw_distributed), value :: distributed
            real(c_double), intent(out) :: virial(3, 3)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_distributed_get_context(distributed, context, error) bind(c)
            import
            type(bw_distributed), value :: distributed
            type(bw_context), intent(out) :: context
            type(bw_error), intent(inout) :: error
        end function
    end interface

contains

    ! As in bw_context_create, the cell comes last.
    integer(c_int) function bw_distributed_create(team, system, options, device, distributed, error, cell)
        type(bw_team), intent(in) :: team
        type(bw_system), intent(in) :: system
        type(bw_options), intent(in) :: options
        integer(c_int), intent(in) :: device
        type(bw_distributed), intent(out) :: distributed
        type(bw_error), intent(inout) :: error
        real(c_double), intent(in), optional, target :: cell(6)
        type(c_ptr) :: address
        address = c_null_ptr
        if (present(cell)) address = c_loc(cell)
        bw_distributed_create = create(team, system, options, address, device, distributed, error)
    end function
end module
