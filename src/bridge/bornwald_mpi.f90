! The Fortran interface to bornwald_mpi.h, which documents each call. A communicator is the integer of "use mpi",
! or the MPI_VAL of an mpi_f08 one. The module holds no code: its pkg-config package is bornwald-mpi-fortran.
module bornwald_mpi
    use, intrinsic :: iso_c_binding
    use bornwald, only: bw_error, bw_options
    implicit none
    private
    public :: bw_team_create, bw_team_destroy, bw_options_set_team, bw_team_serve, bw_team_dismiss

    type, bind(c), public :: bw_team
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
    end interface
end module
