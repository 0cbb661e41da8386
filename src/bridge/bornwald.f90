! The Fortran 2003 interface to bornwald. bornwald.h documents each call, and its name and arguments are the same
! here, but for AMBER's conventions:
! - Atoms, residues, types, molecules and all other indices count from 1, BW_ENERGY_ and BW_STATE_ among them.
! - A vector per atom is crd(3, natom). BW_ATOM_AMBER_CHARGE takes charges times 18.2223.
! - The bw_system_set_amber_ calls take a prmtop's arrays as they are.
! - Texts are Fortran strings, and bw_message(error) is the message of a call that failed.
! - What C lets be NULL, a cell or a mask's positions, is an optional last argument.
! With BW_ON_DEVICE, pass an array whose address is on the GPU, as c_f_pointer makes one.
module bornwald
    use, intrinsic :: iso_c_binding
    implicit none
    private

    real(c_double), parameter, public :: BW_CHARGE_FACTOR = 18.2223_c_double
    real(c_double), parameter, public :: BW_TIME_FACTOR = 20.455_c_double

    integer(c_int), parameter, public :: BW_MESSAGE_SIZE = 2048, BW_TEXT_SIZE = 256
    integer(c_int), parameter, public :: BW_OK = 0, BW_ERROR_ARGUMENT = 1, BW_ERROR_ORDER = 2, BW_ERROR_INPUT = 3, &
        BW_ERROR_UNSUPPORTED = 4, BW_ERROR_IO = 5, BW_ERROR_MEMORY = 6, BW_ERROR_DEVICE = 7, BW_ERROR_UNSTABLE = 8, &
        BW_ERROR_COMMUNICATION = 9
    integer(c_int), parameter, public :: BW_DEVICE_CPU = -1, BW_DEVICE_NONE = -2
    integer(c_int), parameter, public :: BW_DEVICE_COMPUTE_CAPABILITY = 0, BW_DEVICE_MULTIPROCESSORS = 1, &
        BW_DEVICE_MEMORY_BYTES = 2, BW_DEVICE_DRIVER_VERSION = 3
    integer(c_int), parameter, public :: BW_DEVICE_NAME = 0, BW_DEVICE_PCI_BUS_ID = 1
    integer(c_int), parameter, public :: BW_ATOM_CHARGE = 0, BW_ATOM_AMBER_CHARGE = 1, BW_ATOM_MASS = 2, &
        BW_ATOM_GB_RADIUS = 3, BW_ATOM_GB_SCREEN = 4
    integer(c_int), parameter, public :: BW_ATOM_ATOMIC_NUMBER = 0, BW_ATOM_LJ_TYPE = 1, BW_ATOM_RESIDUE = 2
    integer(c_int), parameter, public :: BW_NAME_ATOM = 0, BW_NAME_ATOM_TYPE = 1, BW_NAME_RESIDUE = 2, &
        BW_NAME_RADIUS_SET = 3, BW_NAME_ATOM_IN_FULL = 4
    integer(c_int), parameter, public :: BW_SYSTEM_ATOMS = 0, BW_SYSTEM_RESIDUES = 1, BW_SYSTEM_LJ_TYPES = 2, &
        BW_SYSTEM_BONDS = 3, BW_SYSTEM_ANGLES = 4, BW_SYSTEM_TORSIONS = 5, BW_SYSTEM_UREY_BRADLEYS = 6, &
        BW_SYSTEM_IMPROPERS = 7, BW_SYSTEM_PAIRS_14 = 8, BW_SYSTEM_CMAPS = 9, BW_SYSTEM_RESTRAINTS = 10, &
        BW_SYSTEM_BOX_KIND = 11, BW_SYSTEM_IS_CHAMBER = 12, BW_SYSTEM_HAS_R4_TERM = 13, BW_SYSTEM_HAS_GB_RADII = 14
    integer(c_int), parameter, public :: BW_SOLVENT_PME = 0, BW_SOLVENT_VACUUM = 1, BW_SOLVENT_GB = 2
    integer(c_int), parameter, public :: BW_TERM_BOND = 1, BW_TERM_ANGLE = 2, BW_TERM_TORSION = 4, BW_TERM_CMAP = 8, &
        BW_TERM_PAIR_14 = 16, BW_TERM_LJ = 32, BW_TERM_COULOMB = 64, BW_TERM_GB = 128, BW_TERM_SURFACE = 256, &
        BW_TERM_RESTRAINT = 512, BW_TERM_ALL = 1023
    integer(c_int), parameter, public :: BW_BONDS_NONE = 0, BW_BONDS_WITH_HYDROGEN = 1, BW_BONDS_ALL = 2
    integer(c_int), parameter, public :: BW_THERMOSTAT_NONE = 0, BW_THERMOSTAT_BERENDSEN = 1, &
        BW_THERMOSTAT_LANGEVIN = 2, BW_THERMOSTAT_BUSSI = 3
    integer(c_int), parameter, public :: BW_BAROSTAT_NONE = 0, BW_BAROSTAT_BERENDSEN = 1, BW_BAROSTAT_MONTE_CARLO = 2
    integer(c_int), parameter, public :: BW_SCALING_ISOTROPIC = 0, BW_SCALING_ANISOTROPIC = 1, &
        BW_SCALING_SEMI_ISOTROPIC = 2
    integer(c_int), parameter, public :: BW_MINIMISER_CONJUGATE_GRADIENT = 0, BW_MINIMISER_DESCENT_THEN_CONJUGATE = 1, &
        BW_MINIMISER_STEEPEST_DESCENT = 2
    integer(c_int), parameter, public :: BW_OPTION_SOLVENT = 0, BW_OPTION_TERMS = 1, BW_OPTION_OMITTED_BONDS = 2, &
        BW_OPTION_USE_R4_TERM = 3, BW_OPTION_REBUILD_EXCLUSIONS = 4, BW_OPTION_PME_GRID_X = 5, &
        BW_OPTION_PME_GRID_Y = 6, BW_OPTION_PME_GRID_Z = 7, BW_OPTION_PME_ORDER = 8, &
        BW_OPTION_PME_OPTIMISE_INFLUENCE = 9, BW_OPTION_TAIL_CORRECTION = 10, BW_OPTION_REMOVE_NET_FORCE = 11, &
        BW_OPTION_GB_MODEL = 12, BW_OPTION_GB_SURFACE = 13, BW_OPTION_CONSTRAINED_BONDS = 14, &
        BW_OPTION_MOMENTUM_INTERVAL = 15, BW_OPTION_SEED = 16, BW_OPTION_THERMOSTAT = 17, BW_OPTION_BAROSTAT = 18, &
        BW_OPTION_CELL_SCALING = 19, BW_OPTION_VOLUME_INTERVAL = 20, BW_OPTION_INTERFACE_NORMAL = 21, &
        BW_OPTION_INTERFACE_COUNT = 22, BW_OPTION_MINIMISER = 23, BW_OPTION_DESCENT_CYCLES = 24, &
        BW_OPTION_THREADS = 25, BW_OPTION_POISON_BUFFERS = 26, BW_OPTION_CONCURRENT_CONTEXTS = 27
    integer(c_int), parameter, public :: BW_OPTION_CUTOFF = 100, BW_OPTION_FORCE_SWITCH = 101, &
        BW_OPTION_DIELECTRIC = 102, BW_OPTION_PME_DIRECT_TOLERANCE = 103, BW_OPTION_PME_EWALD_COEFFICIENT = 104, &
        BW_OPTION_GB_SALT = 105, BW_OPTION_GB_SOLUTE_DIELECTRIC = 106, &
        BW_OPTION_GB_SOLVENT_DIELECTRIC = 107, BW_OPTION_GB_RADIUS_CUTOFF = 108, BW_OPTION_GB_OFFSET = 109, &
        BW_OPTION_GB_SURFACE_TENSION = 110, BW_OPTION_TIME_STEP = 111, BW_OPTION_CONSTRAINT_TOLERANCE = 112, &
        BW_OPTION_VELOCITY_LIMIT = 113, BW_OPTION_TEMPERATURE = 114, BW_OPTION_TEMPERATURE_TIME = 115, &
        BW_OPTION_FRICTION = 116, BW_OPTION_PRESSURE = 117, BW_OPTION_PRESSURE_TIME = 118, &
        BW_OPTION_COMPRESSIBILITY = 119, BW_OPTION_INTERFACE_TENSION = 120, BW_OPTION_MINIMISER_FIRST_STEP = 121, &
        BW_OPTION_GRADIENT_TOLERANCE = 122
    integer(c_int), parameter, public :: BW_CONTEXT_DEVICE = 0, BW_CONTEXT_ATOMS = 1, BW_CONTEXT_MOLECULES = 2, &
        BW_CONTEXT_EXTRA_POINTS = 3, BW_CONTEXT_CONSTRAINTS = 4, BW_CONTEXT_DEGREES_OF_FREEDOM = 5, &
        BW_CONTEXT_RESTRAINTS = 6, BW_CONTEXT_WARNINGS = 7, BW_CONTEXT_DEVICE_BYTES = 8, BW_CONTEXT_STAGES = 9
    integer(c_int), parameter, public :: BW_SUSPECT_SMALL_RADIUS = 1, BW_SUSPECT_LARGE_RADIUS = 2, &
        BW_SUSPECT_SCREEN = 4
    integer(c_int), parameter, public :: BW_ON_DEVICE = 1, BW_ADD_FORCES = 2, BW_WANT_ENERGY = 4, BW_WANT_VIRIAL = 8
    integer(c_int), parameter, public :: BW_STATE_STEP = 1, BW_STATE_PREVIOUS_KINETIC = 2, BW_STATE_VOLUME_STEP = 3, &
        BW_STATE_VOLUME_TRIALS = 6, BW_STATE_VOLUME_ACCEPTS = 9, BW_STATE_COUNT = 11
    integer(c_int), parameter, public :: BW_ENERGY_BOND = 1, BW_ENERGY_ANGLE = 2, BW_ENERGY_TORSION = 3, &
        BW_ENERGY_UREY_BRADLEY = 4, BW_ENERGY_IMPROPER = 5, BW_ENERGY_CMAP = 6, BW_ENERGY_LJ_14 = 7, &
        BW_ENERGY_COULOMB_14 = 8, BW_ENERGY_LJ = 9, BW_ENERGY_COULOMB = 10, BW_ENERGY_GB = 11, BW_ENERGY_SURFACE = 12, &
        BW_ENERGY_RESTRAINT = 13, BW_ENERGY_COUNT = 13
    integer(c_int), parameter, public :: BW_RESULT_POTENTIAL_ENERGY = 0, BW_RESULT_VOLUME = 1, BW_RESULT_DENSITY = 2, &
        BW_RESULT_MOLECULAR_VIRIAL_X = 3, BW_RESULT_MOLECULAR_VIRIAL_Y = 4, BW_RESULT_MOLECULAR_VIRIAL_Z = 5, &
        BW_RESULT_KINETIC_ENERGY = 6, BW_RESULT_TEMPERATURE = 7, BW_RESULT_TARGET_TEMPERATURE = 8, &
        BW_RESULT_MOLECULAR_KINETIC_X = 9, BW_RESULT_MOLECULAR_KINETIC_Y = 10, BW_RESULT_MOLECULAR_KINETIC_Z = 11, &
        BW_RESULT_PRESSURE_X = 12, BW_RESULT_PRESSURE_Y = 13, BW_RESULT_PRESSURE_Z = 14, BW_RESULT_PRESSURE = 15, &
        BW_RESULT_RMS_GRADIENT = 16, BW_RESULT_MAX_GRADIENT = 17, BW_RESULT_MAX_GRADIENT_ATOM = 18, &
        BW_RESULT_CYCLES = 19, BW_RESULT_FINISHED = 20

    type, bind(c), public :: bw_error
        integer(c_int) :: status = BW_OK
        character(kind=c_char) :: message(BW_MESSAGE_SIZE) = c_null_char
    end type

    ! A type for each handle, so that the compiler catches a mix-up. The 64-bit platforms that CUDA runs on pass a
    ! struct of one pointer as they pass the pointer.
    type, bind(c), public :: bw_system
        type(c_ptr) :: handle = c_null_ptr
    end type
    type, bind(c), public :: bw_options
        type(c_ptr) :: handle = c_null_ptr
    end type
    type, bind(c), public :: bw_context
        type(c_ptr) :: handle = c_null_ptr
    end type

    public :: bw_version, bw_cuda_version, bw_device_count, bw_device_get_int, bw_device_get_text, bw_device_warm_up, &
        bw_system_create, bw_system_read_prmtop, bw_system_replicate, bw_system_destroy, bw_system_set_atom_reals, &
        bw_system_set_atom_ints, bw_system_set_names, bw_system_set_lj, bw_system_set_lj_14, bw_system_set_lj_r4, &
        bw_system_set_exclusions, bw_system_set_pairs_14, bw_system_set_bonds, bw_system_set_angles, &
        bw_system_set_torsions, bw_system_set_urey_bradleys, bw_system_set_impropers, bw_system_set_cmaps, &
        bw_system_set_restraints, bw_system_set_reference_structure, bw_system_get_int, bw_system_get_atom_reals, &
        bw_system_get_atom_ints, bw_system_get_name, bw_system_get_bonds, bw_system_select, bw_options_create, &
        bw_options_destroy, bw_options_set_int, bw_options_set_real, bw_options_get_int, bw_options_get_real, &
        bw_options_add_temperature_ramp, bw_options_check, bw_context_create, bw_context_destroy, bw_context_get_int, &
        bw_context_options, bw_context_warning, bw_context_check_dynamics, bw_context_get_molecules, &
        bw_context_get_suspects, bw_context_set_positions, bw_context_get_positions, bw_context_set_velocities, &
        bw_context_get_velocities, bw_context_draw_velocities, bw_context_set_cell, bw_context_get_cell, &
        bw_context_set_references, bw_context_get_references, bw_context_set_state, bw_context_get_state, &
        bw_context_checkpoint, bw_context_set_atom_reals, bw_context_set_temperature, bw_context_set_stream, &
        bw_context_compute, bw_context_evaluate, bw_context_start, bw_context_advance, bw_context_minimise, &
        bw_context_time_stages, bw_context_get_forces, bw_context_get_energies, bw_context_get_result, &
        bw_context_get_virial, bw_context_get_born_radii, bw_context_get_stage, bw_message, &
        bw_system_set_amber_angles, bw_system_set_amber_bonds, bw_system_set_amber_dihedrals, &
        bw_system_set_amber_exclusions, bw_system_set_amber_lj, bw_system_set_amber_residues

    ! Those named c_ are called through the procedures further down.
    interface
        type(c_ptr) function c_version() bind(c, name='bw_version')
            import
        end function
        integer(c_int) function bw_cuda_version() bind(c)
            import
        end function
        integer(c_int) function bw_device_count(why_none) bind(c)
            import
            type(bw_error), intent(inout) :: why_none
        end function
        integer(c_int) function bw_device_get_int(device, key, value, error) bind(c)
            import
            integer(c_int), value :: device, key
            integer(c_int64_t), intent(inout) :: value
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_device_get_text(device, key, text, error) bind(c, name='bw_device_get_text')
            import
            integer(c_int), value :: device, key
            character(kind=c_char), intent(inout) :: text(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_device_warm_up(device, error) bind(c)
            import
            integer(c_int), value :: device
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_system_create(atom_count, system, error) bind(c)
            import
            integer(c_int), value :: atom_count
            type(bw_system), intent(out) :: system
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_read_prmtop(path, system, error) bind(c, name='bw_system_read_prmtop')
            import
            character(kind=c_char), intent(in) :: path(*)
            type(bw_system), intent(out) :: system
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_system_replicate(system, copies, replicated, error) bind(c)
            import
            type(bw_system), value :: system
            integer(c_int), value :: copies
            type(bw_system), intent(out) :: replicated
            type(bw_error), intent(inout) :: error
        end function
        subroutine bw_system_destroy(system) bind(c)
            import
            type(bw_system), value :: system
        end subroutine
        integer(c_int) function bw_system_set_atom_reals(system, key, atom_count, values, error) bind(c)
            import
            type(bw_system), value :: system
            integer(c_int), value :: key, atom_count
            real(c_double), intent(in) :: values(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_atom_ints(system, key, atom_count, values, error) &
            bind(c, name='bw_system_set_atom_ints')
            import
            type(bw_system), value :: system
            integer(c_int), value :: key, atom_count
            integer(c_int), intent(in) :: values(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_names(system, key, count, width, names, error) &
            bind(c, name='bw_system_set_names')
            import
            type(bw_system), value :: system
            integer(c_int), value :: key, count, width
            character(kind=c_char), intent(in) :: names(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_system_set_lj(system, type_count, a, b, error) bind(c)
            import
            type(bw_system), value :: system
            integer(c_int), value :: type_count
            real(c_double), intent(in) :: a(*), b(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_system_set_lj_14(system, type_count, a, b, error) bind(c)
            import
            type(bw_system), value :: system
            integer(c_int), value :: type_count
            real(c_double), intent(in) :: a(*), b(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_system_set_lj_r4(system, type_count, c, error) bind(c)
            import
            type(bw_system), value :: system
            integer(c_int), value :: type_count
            real(c_double), intent(in) :: c(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_exclusions(system, count, atoms, error) &
            bind(c, name='bw_system_set_exclusions')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count
            integer(c_int), intent(in) :: atoms(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_pairs_14(system, count, atoms, coulomb_scale, lj_scale, error) &
            bind(c, name='bw_system_set_pairs_14')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count
            integer(c_int), intent(in) :: atoms(*)
            real(c_double), intent(in) :: coulomb_scale(*), lj_scale(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_bonds(system, count, atoms, k, length, has_hydrogen, error) &
            bind(c, name='bw_system_set_bonds')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count
            integer(c_int), intent(in) :: atoms(*), has_hydrogen(*)
            real(c_double), intent(in) :: k(*), length(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_angles(system, count, atoms, k, angle, error) &
            bind(c, name='bw_system_set_angles')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count
            integer(c_int), intent(in) :: atoms(*)
            real(c_double), intent(in) :: k(*), angle(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_torsions(system, count, atoms, k, periodicity, phase, error) &
            bind(c, name='bw_system_set_torsions')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count
            integer(c_int), intent(in) :: atoms(*), periodicity(*)
            real(c_double), intent(in) :: k(*), phase(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_urey_bradleys(system, count, atoms, k, length, error) &
            bind(c, name='bw_system_set_urey_bradleys')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count
            integer(c_int), intent(in) :: atoms(*)
            real(c_double), intent(in) :: k(*), length(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_impropers(system, count, atoms, k, angle, error) &
            bind(c, name='bw_system_set_impropers')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count
            integer(c_int), intent(in) :: atoms(*)
            real(c_double), intent(in) :: k(*), angle(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_cmaps(system, count, atoms, map, map_count, resolution, energies, error) &
            bind(c, name='bw_system_set_cmaps')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count, map_count
            integer(c_int), intent(in) :: atoms(*), map(*), resolution(*)
            real(c_double), intent(in) :: energies(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_set_restraints(system, count, atoms, weight, references, error) &
            bind(c, name='bw_system_set_restraints')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count
            integer(c_int), intent(in) :: atoms(*)
            real(c_double), intent(in) :: weight(*), references(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_system_set_reference_structure(system, atom_count, positions, error) bind(c)
            import
            type(bw_system), value :: system
            integer(c_int), value :: atom_count
            real(c_double), intent(in) :: positions(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_system_get_int(system, key, value, error) bind(c)
            import
            type(bw_system), value :: system
            integer(c_int), value :: key
            integer(c_int), intent(inout) :: value
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_system_get_atom_reals(system, key, atom_count, values, error) bind(c)
            import
            type(bw_system), value :: system
            integer(c_int), value :: key, atom_count
            real(c_double), intent(inout) :: values(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_get_atom_ints(system, key, atom_count, values, error) &
            bind(c, name='bw_system_get_atom_ints')
            import
            type(bw_system), value :: system
            integer(c_int), value :: key, atom_count
            integer(c_int), intent(inout) :: values(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_get_name(system, key, index, text, error) bind(c, name='bw_system_get_name')
            import
            type(bw_system), value :: system
            integer(c_int), value :: key, index
            character(kind=c_char), intent(inout) :: text(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_get_bonds(system, count, atoms, k, length, has_hydrogen, error) &
            bind(c, name='bw_system_get_bonds')
            import
            type(bw_system), value :: system
            integer(c_int), value :: count
            integer(c_int), intent(inout) :: atoms(*), has_hydrogen(*)
            real(c_double), intent(inout) :: k(*), length(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_system_select(system, mask, atom_count, positions, selected, error) &
            bind(c, name='bw_system_select')
            import
            type(bw_system), value :: system
            character(kind=c_char), intent(in) :: mask(*)
            integer(c_int), value :: atom_count
            type(c_ptr), value :: positions
            integer(c_int), intent(inout) :: selected(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_options_create(options, error) bind(c)
            import
            type(bw_options), intent(out) :: options
            type(bw_error), intent(inout) :: error
        end function
        subroutine bw_options_destroy(options) bind(c)
            import
            type(bw_options), value :: options
        end subroutine
        integer(c_int) function c_options_set_int(options, key, value, error) bind(c, name='bw_options_set_int')
            import
            type(bw_options), value :: options
            integer(c_int), value :: key
            integer(c_int64_t), value :: value
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_options_set_real(options, key, value, error) bind(c)
            import
            type(bw_options), value :: options
            integer(c_int), value :: key
            real(c_double), value :: value
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_options_get_int(options, key, value, error) bind(c)
            import
            type(bw_options), value :: options
            integer(c_int), value :: key
            integer(c_int64_t), intent(inout) :: value
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_options_get_real(options, key, value, error) bind(c)
            import
            type(bw_options), value :: options
            integer(c_int), value :: key
            real(c_double), intent(inout) :: value
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_options_add_temperature_ramp(options, first_step, last_step, from, to, error) &
            bind(c, name='bw_options_add_temperature_ramp')
            import
            type(bw_options), value :: options
            integer(c_int64_t), value :: first_step, last_step
            real(c_double), value :: from, to
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_options_check(options, error) bind(c)
            import
            type(bw_options), value :: options
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_context_create(system, options, cell, device, context, error) &
            bind(c, name='bw_context_create')
            import
            type(bw_system), value :: system
            type(bw_options), value :: options
            type(c_ptr), value :: cell
            integer(c_int), value :: device
            type(bw_context), intent(out) :: context
            type(bw_error), intent(inout) :: error
        end function
        subroutine bw_context_destroy(context) bind(c)
            import
            type(bw_context), value :: context
        end subroutine
        integer(c_int) function bw_context_get_int(context, key, value, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: key
            integer(c_int64_t), intent(inout) :: value
            type(bw_error), intent(inout) :: error
        end function
        type(c_ptr) function c_context_options(context) bind(c, name='bw_context_options')
            import
            type(bw_context), value :: context
        end function
        type(c_ptr) function c_context_warning(context, index) bind(c, name='bw_context_warning')
            import
            type(bw_context), value :: context
            integer(c_int), value :: index
        end function
        integer(c_int) function bw_context_check_dynamics(context, error) bind(c)
            import
            type(bw_context), value :: context
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_context_get_molecules(context, atom_count, molecule, error) &
            bind(c, name='bw_context_get_molecules')
            import
            type(bw_context), value :: context
            integer(c_int), value :: atom_count
            integer(c_int), intent(inout) :: molecule(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_suspects(context, atom_count, suspect, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: atom_count
            integer(c_int), intent(inout) :: suspect(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_set_positions(context, atom_count, positions, flags, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: atom_count, flags
            real(c_double), intent(in) :: positions(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_positions(context, atom_count, positions, flags, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: atom_count, flags
            real(c_double), intent(inout) :: positions(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_set_velocities(context, atom_count, velocities, flags, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: atom_count, flags
            real(c_double), intent(in) :: velocities(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_velocities(context, atom_count, velocities, flags, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: atom_count, flags
            real(c_double), intent(inout) :: velocities(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_draw_velocities(context, temperature, error) bind(c)
            import
            type(bw_context), value :: context
            real(c_double), value :: temperature
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_set_cell(context, cell, error) bind(c)
            import
            type(bw_context), value :: context
            real(c_double), intent(in) :: cell(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_cell(context, cell, error) bind(c)
            import
            type(bw_context), value :: context
            real(c_double), intent(inout) :: cell(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_set_references(context, restraint_count, references, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: restraint_count
            real(c_double), intent(in) :: references(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_references(context, restraint_count, references, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: restraint_count
            real(c_double), intent(inout) :: references(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_set_state(context, count, state, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: count
            real(c_double), intent(in) :: state(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_state(context, count, state, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: count
            real(c_double), intent(inout) :: state(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_checkpoint(context, error) bind(c)
            import
            type(bw_context), value :: context
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_set_atom_reals(context, key, atom_count, values, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: key, atom_count
            real(c_double), intent(in) :: values(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_set_temperature(context, temperature, error) bind(c)
            import
            type(bw_context), value :: context
            real(c_double), value :: temperature
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_set_stream(context, cuda_stream, error) bind(c)
            import
            type(bw_context), value :: context
            type(c_ptr), value :: cuda_stream
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_compute(context, atom_count, positions, forces, flags, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: atom_count, flags
            real(c_double), intent(in) :: positions(*)
            real(c_double), intent(inout) :: forces(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_evaluate(context, flags, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: flags
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_start(context, error) bind(c)
            import
            type(bw_context), value :: context
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_context_advance(context, steps, flags, error) bind(c, name='bw_context_advance')
            import
            type(bw_context), value :: context
            integer(c_int64_t), value :: steps
            integer(c_int), value :: flags
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_context_minimise(context, cycles, error) bind(c, name='bw_context_minimise')
            import
            type(bw_context), value :: context
            integer(c_int64_t), value :: cycles
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_context_time_stages(context, steps, error) bind(c, name='bw_context_time_stages')
            import
            type(bw_context), value :: context
            integer(c_int64_t), value :: steps
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_forces(context, atom_count, forces, flags, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: atom_count, flags
            real(c_double), intent(inout) :: forces(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_energies(context, count, energies, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: count
            real(c_double), intent(inout) :: energies(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_context_get_result(context, key, value, error) bind(c, name='bw_context_get_result')
            import
            type(bw_context), value :: context
            integer(c_int), value :: key
            real(c_double), intent(inout) :: value
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_virial(context, virial, error) bind(c)
            import
            type(bw_context), value :: context
            real(c_double), intent(inout) :: virial(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function bw_context_get_born_radii(context, atom_count, radii, error) bind(c)
            import
            type(bw_context), value :: context
            integer(c_int), value :: atom_count
            real(c_double), intent(inout) :: radii(*)
            type(bw_error), intent(inout) :: error
        end function
        integer(c_int) function c_context_get_stage(context, index, text, microseconds, error) &
            bind(c, name='bw_context_get_stage')
            import
            type(bw_context), value :: context
            integer(c_int), value :: index
            character(kind=c_char), intent(inout) :: text(*)
            real(c_double), intent(inout) :: microseconds
            type(bw_error), intent(inout) :: error
        end function
        integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    ! ---- Texts and errors ----

    function from_chars(chars) result(text)
        character(kind=c_char), intent(in) :: chars(:)
        character(len=:), allocatable :: text
        integer :: length, i
        length = 0
        do while (length < size(chars))
            if (chars(length + 1) == c_null_char) exit
            length = length + 1
        end do
        allocate (character(len=length) :: text)
        do i = 1, length
            text(i:i) = chars(i)
        end do
    end function

    function from_pointer(pointer) result(text)
        type(c_ptr), intent(in) :: pointer
        character(len=:), allocatable :: text
        character(kind=c_char), pointer :: chars(:)
        text = ''
        if (.not. c_associated(pointer)) return
        call c_f_pointer(pointer, chars, [c_strlen(pointer)])
        text = from_chars(chars)
    end function

    ! The message of a call that failed.
    function bw_message(error) result(text)
        type(bw_error), intent(in) :: error
        character(len=:), allocatable :: text
        text = from_chars(error%message)
    end function

    integer function fail(status, text, error)
        integer, intent(in) :: status
        character(len=*), intent(in) :: text
        type(bw_error), intent(inout) :: error
        integer :: length, i
        length = min(len(text), BW_MESSAGE_SIZE - 1)
        do i = 1, length
            error%message(i) = text(i:i)
        end do
        error%message(length + 1) = c_null_char
        error%status = status
        fail = status
    end function

    ! Passes on the status of a call whose indices were shifted on the way in.
    subroutine note_shift(status, error)
        integer, intent(inout) :: status
        type(bw_error), intent(inout) :: error
        if (status == BW_ERROR_ARGUMENT) status = fail(status, bw_message(error)//' (counting from 0, as C does)', error)
    end subroutine

    ! Checks that the entries of an AMBER array are from `least` to `most`.
    integer function check_range(name, values, least, most, error) result(status)
        character(len=*), intent(in) :: name
        integer(c_int), intent(in) :: values(:), least, most
        type(bw_error), intent(inout) :: error
        character(len=200) :: text
        integer :: i
        status = BW_OK
        do i = 1, size(values)
            if (values(i) >= least .and. values(i) <= most) cycle
            write (text, '(a, ": entry ", i0, " is ", i0, "; it must be from ", i0, " to ", i0)') &
                name, i, values(i), least, most
            status = fail(BW_ERROR_ARGUMENT, trim(text), error)
            return
        end do
    end function

    function bw_version() result(text)
        character(len=:), allocatable :: text
        text = from_pointer(c_version())
    end function

    integer function bw_device_get_text(device, key, text, error) result(status)
        integer, intent(in) :: device, key
        character(len=*), intent(out) :: text
        type(bw_error), intent(inout) :: error
        character(kind=c_char) :: chars(BW_TEXT_SIZE)
        chars = c_null_char
        status = c_device_get_text(device, key, chars, error)
        text = from_chars(chars)
    end function

    ! ---- Systems ----

    integer function bw_system_read_prmtop(path, system, error) result(status)
        character(len=*), intent(in) :: path
        type(bw_system), intent(out) :: system
        type(bw_error), intent(inout) :: error
        status = c_system_read_prmtop(trim(path)//c_null_char, system, error)
    end function

    ! Types and residues count from 1.
    integer function bw_system_set_atom_ints(system, key, natom, values, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: key, natom, values(natom)
        type(bw_error), intent(inout) :: error
        if (key == BW_ATOM_ATOMIC_NUMBER) then
            status = c_system_set_atom_ints(system, key, natom, values, error)
        else
            status = c_system_set_atom_ints(system, key, natom, values - 1, error)
            call note_shift(status, error)
        end if
    end function

    integer function bw_system_get_atom_ints(system, key, natom, values, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: key, natom
        integer, intent(inout) :: values(natom)
        type(bw_error), intent(inout) :: error
        status = c_system_get_atom_ints(system, key, natom, values, error)
        if (status == BW_OK .and. key /= BW_ATOM_ATOMIC_NUMBER) values = values + 1
    end function

    integer function bw_system_set_names(system, key, count, names, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: key, count
        character(len=*), intent(in) :: names(count)
        type(bw_error), intent(inout) :: error
        status = c_system_set_names(system, key, count, len(names), names, error)
    end function

    integer function bw_system_get_name(system, key, index, text, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: key, index
        character(len=*), intent(out) :: text
        type(bw_error), intent(inout) :: error
        character(kind=c_char) :: chars(BW_TEXT_SIZE)
        chars = c_null_char
        status = c_system_get_name(system, key, index - 1, chars, error)
        call note_shift(status, error)
        text = from_chars(chars)
    end function

    integer function bw_system_set_exclusions(system, count, atoms, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count, atoms(2, count)
        type(bw_error), intent(inout) :: error
        status = c_system_set_exclusions(system, count, atoms - 1, error)
        call note_shift(status, error)
    end function

    integer function bw_system_set_pairs_14(system, count, atoms, coulomb_scale, lj_scale, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count, atoms(2, count)
        real(c_double), intent(in) :: coulomb_scale(count), lj_scale(count)
        type(bw_error), intent(inout) :: error
        status = c_system_set_pairs_14(system, count, atoms - 1, coulomb_scale, lj_scale, error)
        call note_shift(status, error)
    end function

    integer function bw_system_set_bonds(system, count, atoms, k, length, has_hydrogen, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count, atoms(2, count), has_hydrogen(count)
        real(c_double), intent(in) :: k(count), length(count)
        type(bw_error), intent(inout) :: error
        status = c_system_set_bonds(system, count, atoms - 1, k, length, has_hydrogen, error)
        call note_shift(status, error)
    end function

    integer function bw_system_set_angles(system, count, atoms, k, angle, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count, atoms(3, count)
        real(c_double), intent(in) :: k(count), angle(count)
        type(bw_error), intent(inout) :: error
        status = c_system_set_angles(system, count, atoms - 1, k, angle, error)
        call note_shift(status, error)
    end function

    integer function bw_system_set_torsions(system, count, atoms, k, periodicity, phase, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count, atoms(4, count), periodicity(count)
        real(c_double), intent(in) :: k(count), phase(count)
        type(bw_error), intent(inout) :: error
        status = c_system_set_torsions(system, count, atoms - 1, k, periodicity, phase, error)
        call note_shift(status, error)
    end function

    integer function bw_system_set_urey_bradleys(system, count, atoms, k, length, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count, atoms(2, count)
        real(c_double), intent(in) :: k(count), length(count)
        type(bw_error), intent(inout) :: error
        status = c_system_set_urey_bradleys(system, count, atoms - 1, k, length, error)
        call note_shift(status, error)
    end function

    integer function bw_system_set_impropers(system, count, atoms, k, angle, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count, atoms(4, count)
        real(c_double), intent(in) :: k(count), angle(count)
        type(bw_error), intent(inout) :: error
        status = c_system_set_impropers(system, count, atoms - 1, k, angle, error)
        call note_shift(status, error)
    end function

    integer function bw_system_set_restraints(system, count, atoms, weight, references, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count, atoms(count)
        real(c_double), intent(in) :: weight(count), references(3, count)
        type(bw_error), intent(inout) :: error
        status = c_system_set_restraints(system, count, atoms - 1, weight, references, error)
        call note_shift(status, error)
    end function

    ! Each map in `energies` is (psi, phi), as in a prmtop.
    integer function bw_system_set_cmaps(system, count, atoms, map, map_count, resolution, energies, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count, atoms(5, count), map(count), map_count, resolution(map_count)
        real(c_double), intent(in) :: energies(*)
        type(bw_error), intent(inout) :: error
        status = c_system_set_cmaps(system, count, atoms - 1, map - 1, map_count, resolution, energies, error)
        call note_shift(status, error)
    end function

    integer function bw_system_get_bonds(system, count, atoms, k, length, has_hydrogen, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: count
        integer, intent(inout) :: atoms(2, count), has_hydrogen(count)
        real(c_double), intent(inout) :: k(count), length(count)
        type(bw_error), intent(inout) :: error
        status = c_system_get_bonds(system, count, atoms, k, length, has_hydrogen, error)
        if (status == BW_OK) atoms = atoms + 1
    end function

    integer function bw_system_select(system, mask, natom, selected, error, crd) result(status)
        type(bw_system), intent(in) :: system
        character(len=*), intent(in) :: mask
        integer, intent(in) :: natom
        integer, intent(inout) :: selected(natom)
        type(bw_error), intent(inout) :: error
        real(c_double), intent(in), optional, target :: crd(3, natom)
        type(c_ptr) :: positions
        positions = c_null_ptr
        if (present(crd)) positions = c_loc(crd)
        status = c_system_select(system, trim(mask)//c_null_char, natom, positions, selected, error)
    end function

    ! ---- Systems from the arrays of a prmtop, as an AMBER host holds them ----

    ! A negative entry of ico, a 10-12 pair, gets no Lennard-Jones term: its coefficients must be zero.
    integer function bw_system_set_amber_lj(system, natom, iac, ntypes, ico, cn1, cn2, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: natom, iac(natom), ntypes, ico(ntypes*ntypes)
        real(c_double), intent(in) :: cn1(ntypes*(ntypes + 1)/2), cn2(ntypes*(ntypes + 1)/2)
        type(bw_error), intent(inout) :: error
        real(c_double), allocatable :: a(:), b(:)
        integer :: i
        status = check_range('iac', iac, 1, ntypes, error)
        if (status == BW_OK) status = check_range('abs(ico)', abs(ico), 1, huge(1), error)
        if (status == BW_OK) status = check_range('ico', ico, -huge(1), size(cn1), error)
        if (status /= BW_OK) return
        allocate (a(size(ico)), b(size(ico)), stat=status)
        if (out_of_memory(status, error)) return
        a = 0
        b = 0
        do i = 1, size(ico)
            if (ico(i) < 0) cycle
            a(i) = cn1(ico(i))
            b(i) = cn2(ico(i))
        end do
        status = bw_system_set_lj(system, ntypes, a, b, error)
        if (status == BW_OK) status = bw_system_set_atom_ints(system, BW_ATOM_LJ_TYPE, natom, iac, error)
    end function

    ! Turns the `stat` of an allocation into a status.
    logical function out_of_memory(status, error)
        integer, intent(inout) :: status
        type(bw_error), intent(inout) :: error
        out_of_memory = status /= 0
        if (out_of_memory) status = fail(BW_ERROR_MEMORY, 'out of memory for a copy of the topology', error)
    end function

    ! nnb is the length of natex, in which 0 stands for no atom.
    integer function bw_system_set_amber_exclusions(system, natom, numex, nnb, natex, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: natom, numex(natom), nnb, natex(nnb)
        type(bw_error), intent(inout) :: error
        integer, allocatable :: pairs(:, :)
        integer :: atom, entry, last, n
        status = check_range('numex', numex, 0, nnb, error)
        if (status == BW_OK) status = check_range('natex', natex, 0, natom, error)
        if (status == BW_OK .and. sum(int(numex, c_int64_t)) /= nnb) &
            status = fail(BW_ERROR_ARGUMENT, 'the entries of numex must add up to nnb', error)
        if (status /= BW_OK) return
        allocate (pairs(2, nnb), stat=status)
        if (out_of_memory(status, error)) return
        n = 0
        last = 0
        do atom = 1, natom
            do entry = last + 1, last + numex(atom)
                if (natex(entry) == 0) cycle
                n = n + 1
                pairs(:, n) = [atom, natex(entry)]
            end do
            last = last + numex(atom)
        end do
        status = bw_system_set_exclusions(system, n, pairs, error)
    end function

    ! The atom that an entry of a prmtop's bonded list stands for.
    elemental integer function listed_atom(entry)
        integer, intent(in) :: entry
        listed_atom = abs(entry)/3 + 1
    end function

    ! The next three take a prmtop's list with hydrogen followed by the one without, and its parameter tables.
    ! A column is a term: atoms as 3 (number - 1), then the index of its parameters. The first nbonh bonds have
    ! hydrogen.
    integer function bw_system_set_amber_bonds(system, nbonh, nbond, list, numbnd, rk, req, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: nbonh, nbond, list(3, nbond), numbnd
        real(c_double), intent(in) :: rk(numbnd), req(numbnd)
        type(bw_error), intent(inout) :: error
        integer :: i
        status = check_range('nbonh', [nbonh], 0, nbond, error)
        if (status == BW_OK) status = check_range('bond types', list(3, :), 1, numbnd, error)
        if (status == BW_OK) status = bw_system_set_bonds(system, nbond, listed_atom(list(1:2, :)), rk(list(3, :)), &
                                                          req(list(3, :)), [(merge(1, 0, i <= nbonh), i=1, nbond)], error)
    end function

    integer function bw_system_set_amber_angles(system, nangle, list, numang, tk, teq, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: nangle, list(4, nangle), numang
        real(c_double), intent(in) :: tk(numang), teq(numang)
        type(bw_error), intent(inout) :: error
        status = check_range('angle types', list(4, :), 1, numang, error)
        if (status == BW_OK) status = bw_system_set_angles(system, nangle, listed_atom(list(1:3, :)), tk(list(4, :)), &
                                                           teq(list(4, :)), error)
    end function

    ! Sets the torsions and the 1-4 pairs. scee and scnb divide, as in a prmtop.
    integer function bw_system_set_amber_dihedrals(system, nphi, list, nptra, pk, pn, phase, scee, scnb, error) &
        result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: nphi, list(5, nphi), nptra
        real(c_double), intent(in) :: pk(nptra), pn(nptra), phase(nptra), scee(nptra), scnb(nptra)
        type(bw_error), intent(inout) :: error
        real(c_double), parameter :: pi = 3.14159265358979323846_c_double
        integer, allocatable :: ends(:)
        integer :: i
        status = check_range('dihedral types', list(5, :), 1, nptra, error)
        if (status == BW_OK .and. .not. all(pn >= 0 .and. pn < 1000 .and. abs(pn - anint(pn)) < 1e-6_c_double)) &
            status = fail(BW_ERROR_ARGUMENT, 'pn must hold whole numbers, none negative: list each term of a series', error)
        if (status /= BW_OK) return
        allocate (ends(count(list(3, :) >= 0 .and. list(4, :) >= 0)), stat=status)
        if (out_of_memory(status, error)) return
        ends(:) = pack([(i, i=1, nphi)], list(3, :) >= 0 .and. list(4, :) >= 0)
        if (.not. all(scee(list(5, ends)) > 0 .and. scnb(list(5, ends)) > 0)) then
            status = fail(BW_ERROR_ARGUMENT, 'scee and scnb must be positive for each dihedral with a 1-4 pair', error)
            return
        end if
        ! Files hold pi to seven digits, and sander puts the rest back.
        status = bw_system_set_torsions(system, nphi, listed_atom(list(1:4, :)), pk(list(5, :)), nint(pn(list(5, :))), &
                                        merge(pi, phase(list(5, :)), abs(phase(list(5, :)) - pi) <= 1e-3_c_double), error)
        if (status == BW_OK) status = bw_system_set_pairs_14(system, size(ends), listed_atom(list([1, 4], ends)), &
                                                             1/scee(list(5, ends)), 1/scnb(list(5, ends)), error)
    end function

    ! ipres holds each residue's first atom, and labres its name.
    integer function bw_system_set_amber_residues(system, natom, nres, ipres, labres, error) result(status)
        type(bw_system), intent(in) :: system
        integer, intent(in) :: natom, nres, ipres(nres)
        character(len=*), intent(in) :: labres(nres)
        type(bw_error), intent(inout) :: error
        integer, allocatable :: residue(:)
        integer :: i
        status = check_range('nres', [nres], 1, natom, error)
        if (status == BW_OK) status = check_range('ipres', ipres, 1, natom, error)
        if (status /= BW_OK) return
        if (ipres(1) /= 1 .or. any(ipres(2:) <= ipres(:nres - 1))) then
            status = fail(BW_ERROR_ARGUMENT, 'ipres must start at 1 and rise', error)
            return
        end if
        allocate (residue(natom), stat=status)
        if (out_of_memory(status, error)) return
        do i = 1, nres - 1
            residue(ipres(i):ipres(i + 1) - 1) = i
        end do
        residue(ipres(nres):) = nres
        status = bw_system_set_atom_ints(system, BW_ATOM_RESIDUE, natom, residue, error)
        if (status == BW_OK) status = bw_system_set_names(system, BW_NAME_RESIDUE, nres, labres, error)
    end function

    ! ---- Options ----

    integer function bw_options_set_int(options, key, value, error) result(status)
        type(bw_options), intent(in) :: options
        integer, intent(in) :: key, value
        type(bw_error), intent(inout) :: error
        status = c_options_set_int(options, key, int(value, c_int64_t), error)
    end function

    integer function bw_options_add_temperature_ramp(options, first_step, last_step, from, to, error) result(status)
        type(bw_options), intent(in) :: options
        integer, intent(in) :: first_step, last_step
        real(c_double), intent(in) :: from, to
        type(bw_error), intent(inout) :: error
        status = c_options_add_temperature_ramp(options, int(first_step, c_int64_t), int(last_step, c_int64_t), from, to, &
                                                error)
    end function

    ! ---- Contexts ----

    ! `cell` is a, b, c, alpha, beta, gamma; leave it out unless the solvent is BW_SOLVENT_PME.
    integer function bw_context_create(system, options, device, context, error, cell) result(status)
        type(bw_system), intent(in) :: system
        type(bw_options), intent(in) :: options
        integer, intent(in) :: device
        type(bw_context), intent(out) :: context
        type(bw_error), intent(inout) :: error
        real(c_double), intent(in), optional, target :: cell(6)
        type(c_ptr) :: numbers
        numbers = c_null_ptr
        if (present(cell)) numbers = c_loc(cell)
        status = c_context_create(system, options, numbers, device, context, error)
    end function

    type(bw_options) function bw_context_options(context) result(options)
        type(bw_context), intent(in) :: context
        options%handle = c_context_options(context)
    end function

    ! Empty past the last.
    function bw_context_warning(context, index) result(text)
        type(bw_context), intent(in) :: context
        integer, intent(in) :: index
        character(len=:), allocatable :: text
        text = from_pointer(c_context_warning(context, index - 1))
    end function

    integer function bw_context_get_molecules(context, natom, molecule, error) result(status)
        type(bw_context), intent(in) :: context
        integer, intent(in) :: natom
        integer, intent(inout) :: molecule(natom)
        type(bw_error), intent(inout) :: error
        status = c_context_get_molecules(context, natom, molecule, error)
        if (status == BW_OK) molecule = molecule + 1
    end function

    integer function bw_context_advance(context, steps, flags, error) result(status)
        type(bw_context), intent(in) :: context
        integer, intent(in) :: steps, flags
        type(bw_error), intent(inout) :: error
        status = c_context_advance(context, int(steps, c_int64_t), flags, error)
    end function

    integer function bw_context_minimise(context, cycles, error) result(status)
        type(bw_context), intent(in) :: context
        integer, intent(in) :: cycles
        type(bw_error), intent(inout) :: error
        status = c_context_minimise(context, int(cycles, c_int64_t), error)
    end function

    integer function bw_context_time_stages(context, steps, error) result(status)
        type(bw_context), intent(in) :: context
        integer, intent(in) :: steps
        type(bw_error), intent(inout) :: error
        status = c_context_time_stages(context, int(steps, c_int64_t), error)
    end function

    integer function bw_context_get_result(context, key, value, error) result(status)
        type(bw_context), intent(in) :: context
        integer, intent(in) :: key
        real(c_double), intent(inout) :: value
        type(bw_error), intent(inout) :: error
        status = c_context_get_result(context, key, value, error)
        if (status == BW_OK .and. key == BW_RESULT_MAX_GRADIENT_ATOM) value = value + 1
    end function

    integer function bw_context_get_stage(context, index, text, microseconds, error) result(status)
        type(bw_context), intent(in) :: context
        integer, intent(in) :: index
        character(len=*), intent(out) :: text
        real(c_double), intent(inout) :: microseconds
        type(bw_error), intent(inout) :: error
        character(kind=c_char) :: chars(BW_TEXT_SIZE)
        chars = c_null_char
        status = c_context_get_stage(context, index - 1, chars, microseconds, error)
        call note_shift(status, error)
        text = from_chars(chars)
    end function

end module
