! What an AMBER host has before it meets bornwald: a prmtop's arrays, and ASCII restarts with velocities.
module amber_files
    use, intrinsic :: iso_fortran_env, only: error_unit
    implicit none
    private
    public :: dp, parm_data, read_prmtop, read_restart, write_restart, quit

    integer, parameter :: dp = kind(1d0)

    ! Each bonded list has the terms with hydrogen first.
    type parm_data
        integer :: natom, ntypes, nres, nnb, nbonh, nbond, nangle, nphi, numbnd, numang, nptra, ifbox
        character(len=4), allocatable :: igraph(:), isymbl(:), labres(:)
        integer, allocatable :: atomic_number(:), iac(:), ico(:), numex(:), natex(:), ipres(:)
        integer, allocatable :: bonds(:), angles(:), dihedrals(:)
        real(dp), allocatable :: charge(:), mass(:), cn1(:), cn2(:), radii(:), screen(:)
        real(dp), allocatable :: rk(:), req(:), tk(:), teq(:), pk(:), pn(:), phase(:), scee(:), scnb(:)
    end type

    integer, parameter :: unit = 10

contains

    subroutine quit(message)
        character(len=*), intent(in) :: message
        write (error_unit, '(2a)') 'leapfrog: ', message
        stop 1
    end subroutine

    ! Moves to a section's data, and returns its format; blank if there is no such section.
    function find_section(flag) result(layout)
        character(len=*), intent(in) :: flag
        character(len=80) :: layout, line
        integer :: status
        logical :: found
        layout = ''
        found = .false.
        rewind (unit)
        do
            read (unit, '(a)', iostat=status) line
            if (status /= 0) return
            found = found .or. line == '%FLAG '//flag
            if (found .and. line(1:7) == '%FORMAT') exit
        end do
        layout = line(8:)
    end function

    function section(flag) result(layout)
        character(len=*), intent(in) :: flag
        character(len=80) :: layout
        layout = find_section(flag)
        if (layout == '') call quit('the prmtop has no section '//flag)
    end function

    function integers(flag, n) result(values)
        character(len=*), intent(in) :: flag
        integer, intent(in) :: n
        integer :: values(n)
        character(len=80) :: layout
        layout = section(flag)
        if (n > 0) read (unit, layout) values
    end function

    subroutine read_integers(flag, n, values)
        character(len=*), intent(in) :: flag
        integer, intent(in) :: n
        integer, allocatable, intent(out) :: values(:)
        allocate (values(n))
        values(:) = integers(flag, n)
    end subroutine

    subroutine read_list(kind, width, with_hydrogen, without, values)
        character(len=*), intent(in) :: kind
        integer, intent(in) :: width, with_hydrogen, without
        integer, allocatable, intent(out) :: values(:)
        allocate (values(width*(with_hydrogen + without)))
        values(:width*with_hydrogen) = integers(kind//'_INC_HYDROGEN', width*with_hydrogen)
        values(width*with_hydrogen + 1:) = integers(kind//'_WITHOUT_HYDROGEN', width*without)
    end subroutine

    subroutine read_reals(flag, n, values)
        character(len=*), intent(in) :: flag
        integer, intent(in) :: n
        real(dp), allocatable, intent(out) :: values(:)
        character(len=80) :: layout
        allocate (values(n))
        layout = section(flag)
        if (n > 0) read (unit, layout) values
    end subroutine

    subroutine read_names(flag, n, values)
        character(len=*), intent(in) :: flag
        integer, intent(in) :: n
        character(len=4), allocatable, intent(out) :: values(:)
        character(len=80) :: layout
        allocate (values(n))
        layout = section(flag)
        read (unit, layout) values
    end subroutine

    subroutine read_prmtop(path, parm)
        character(len=*), intent(in) :: path
        type(parm_data), intent(out) :: parm
        character(len=*), parameter :: lacking(3) = [character(len=19) :: 'CMAP_COUNT', 'CTITLE', 'LENNARD_JONES_CCOEF']
        integer :: pointers(31), i
        open (unit, file=path, status='old', action='read')
        pointers = integers('POINTERS', 31)
        if (pointers(31) > 0) call quit('this host has no extra points')
        do i = 1, size(lacking)
            if (find_section(lacking(i)) /= '') call quit('this host cannot use a prmtop with '//trim(lacking(i)))
        end do
        parm%natom = pointers(1)
        parm%ntypes = pointers(2)
        parm%nbonh = pointers(3)
        parm%nbond = pointers(3) + pointers(13)
        parm%nangle = pointers(5) + pointers(14)
        parm%nphi = pointers(7) + pointers(15)
        parm%nnb = pointers(11)
        parm%nres = pointers(12)
        parm%numbnd = pointers(16)
        parm%numang = pointers(17)
        parm%nptra = pointers(18)
        parm%ifbox = pointers(28)
        call read_names('ATOM_NAME', parm%natom, parm%igraph)
        call read_names('AMBER_ATOM_TYPE', parm%natom, parm%isymbl)
        call read_names('RESIDUE_LABEL', parm%nres, parm%labres)
        call read_integers('RESIDUE_POINTER', parm%nres, parm%ipres)
        call read_integers('ATOMIC_NUMBER', parm%natom, parm%atomic_number)
        call read_integers('ATOM_TYPE_INDEX', parm%natom, parm%iac)
        call read_integers('NONBONDED_PARM_INDEX', parm%ntypes**2, parm%ico)
        call read_integers('NUMBER_EXCLUDED_ATOMS', parm%natom, parm%numex)
        call read_integers('EXCLUDED_ATOMS_LIST', parm%nnb, parm%natex)
        call read_list('BONDS', 3, pointers(3), pointers(13), parm%bonds)
        call read_list('ANGLES', 4, pointers(5), pointers(14), parm%angles)
        call read_list('DIHEDRALS', 5, pointers(7), pointers(15), parm%dihedrals)
        call read_reals('CHARGE', parm%natom, parm%charge)
        call read_reals('MASS', parm%natom, parm%mass)
        call read_reals('RADII', parm%natom, parm%radii)
        call read_reals('SCREEN', parm%natom, parm%screen)
        call read_reals('LENNARD_JONES_ACOEF', parm%ntypes*(parm%ntypes + 1)/2, parm%cn1)
        call read_reals('LENNARD_JONES_BCOEF', parm%ntypes*(parm%ntypes + 1)/2, parm%cn2)
        call read_reals('BOND_FORCE_CONSTANT', parm%numbnd, parm%rk)
        call read_reals('BOND_EQUIL_VALUE', parm%numbnd, parm%req)
        call read_reals('ANGLE_FORCE_CONSTANT', parm%numang, parm%tk)
        call read_reals('ANGLE_EQUIL_VALUE', parm%numang, parm%teq)
        call read_reals('DIHEDRAL_FORCE_CONSTANT', parm%nptra, parm%pk)
        call read_reals('DIHEDRAL_PERIODICITY', parm%nptra, parm%pn)
        call read_reals('DIHEDRAL_PHASE', parm%nptra, parm%phase)
        call read_reals('SCEE_SCALE_FACTOR', parm%nptra, parm%scee)
        call read_reals('SCNB_SCALE_FACTOR', parm%nptra, parm%scnb)
        close (unit)
    end subroutine

    ! `box` has six entries, or none.
    subroutine read_restart(path, crd, vel, box)
        character(len=*), intent(in) :: path
        real(dp), intent(out) :: crd(:, :), vel(:, :), box(:)
        integer :: natom
        open (unit, file=path, status='old', action='read')
        read (unit, *)
        read (unit, *) natom
        if (natom /= size(crd, 2)) call quit('the restart and the prmtop have different atoms')
        read (unit, '(6f12.7)') crd
        read (unit, '(6f12.7)') vel
        if (size(box) > 0) read (unit, '(6f12.7)') box
        close (unit)
    end subroutine

    subroutine write_restart(path, crd, vel, box)
        character(len=*), intent(in) :: path
        real(dp), intent(in) :: crd(:, :), vel(:, :), box(:)
        open (unit, file=path, status='new', action='write')
        write (unit, '(a/i6)') 'leapfrog', size(crd, 2)
        write (unit, '(6f12.7)') crd
        write (unit, '(6f12.7)') vel
        if (size(box) > 0) write (unit, '(6f12.7)') box
        close (unit)
    end subroutine

end module
