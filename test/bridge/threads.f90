! Two threads ask for texts of different lengths at once, and each gets its own.
program threads
    use bornwald
    implicit none
    integer :: thread, wrong

    wrong = 0
    !$omp parallel do num_threads(2) reduction(+:wrong)
    do thread = 1, 2
        wrong = wrong + mistakes(-10**(4*thread))
    end do
    if (wrong == 0) print '(a)', 'passed'

contains

    integer function mistakes(atoms)
        integer, intent(in) :: atoms
        type(bw_system) :: system
        type(bw_context) :: context
        type(bw_error) :: error
        character(len=BW_MESSAGE_SIZE) :: first
        integer :: length, i
        mistakes = merge(0, 1, bw_system_create(atoms, system, error) == BW_ERROR_ARGUMENT)
        first = bw_message(error)
        length = len_trim(first)
        do i = 1, 20000
            if (bw_message(error)//'.' /= first(:length)//'.') mistakes = mistakes + 1
            if (index(bw_version(), '.') == 0 .or. bw_context_warning(context, 1) /= '') mistakes = mistakes + 1
        end do
    end function

end program
