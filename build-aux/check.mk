# Test programs: test/SUITE/test_x.c or .cu becomes test/SUITE/test_x.

TEST_C := $(call sources,test/*/test_*.c)
TEST_CU := $(call with_cuda,$(call sources,test/*/test_*.cu))
TEST_PROGRAMS := $(basename $(TEST_C) $(TEST_CU))

# A suite's other sources are helpers, which every program of that suite may call.
suite_helpers = $(call objects,$(filter-out $(1)/test_%,$(call sources,$(1)/*.c)))
TEST_ARCHIVES = obj/test/support/helpers.a obj/cli.a obj/internal.a

.SECONDEXPANSION:
obj/test/%/helpers.a: $$(call suite_helpers,test/$$*)
	$(call step,AR) $(ARCHIVE)

$(basename $(TEST_C)): %: obj/%.o obj/$$(@D)/helpers.a $(TEST_ARCHIVES)
	$(call step,LINK) $(LINK) $(PROGRAM_LIBS) $(CMOCKA_LIBS)

$(basename $(TEST_CU)): %: obj/%.cu.o obj/$$(@D)/helpers.a $(TEST_ARCHIVES)
	$(call step,LINK) $(LINK) $(PROGRAM_LIBS) $(CMOCKA_LIBS)

.PHONY: check check-gb check-reversed check-layers check-ptxas test-programs lint-flags

# Suites (test/gb), programs (test/unit/test_cell) or pytest files (test/cli/test_flags.py).
TESTS = test
SKIP_TESTS =
matching = $(filter $(1) $(addsuffix /%,$(1:/=)),$(TEST_PROGRAMS) $(call sources,test/*/test_*.py))
CHOSEN = $(filter-out $(call matching,$(SKIP_TESTS)),$(call matching,$(TESTS)))

# These suites use an installation, which takes every library.
NEEDS_STAGE = $(filter test/bridge/%.py test/tools/test_packaging.py test/tools/test_manual.py test/mpi/%.py,$(CHOSEN))

TEST_ENVIRONMENT = BORNWALD='$(CURDIR)/bin/bornwald' BORNWALD_CUDA=$(CUDA) \
    $(if $(MPI_CLI_OBJECTS),BORNWALD_MPI='$(CURDIR)/bin/bornwald.MPI') \
    $(if $(NEEDS_STAGE),BORNWALD_PREFIX='$(CURDIR)/stage') \
    CC='$(CC)' FC='$(call when,$(FORTRAN),$(FC))' NVCC='$(call when,$(CUDA),$(NVCC))'

test-programs: $(TEST_PROGRAMS)

check: $(filter-out %.py,$(CHOSEN)) $(if $(filter %.py,$(CHOSEN)),$(PROGRAMS)) $(if $(NEEDS_STAGE),stage) \
    $(if $(filter test/python/%,$(CHOSEN)),lib/libbornwald.so)
	@$(TEST_ENVIRONMENT) $(PYTHON) $(srcdir)/tools/run_tests.py $(filter-out %.py,$(CHOSEN)) \
	    $(addprefix $(srcdir)/,$(filter %.py,$(CHOSEN)))

check-gb:
	@$(MAKE) --no-print-directory check TESTS=test/gb

# Between them, these tests launch the kernels of a single GPU.
KERNEL_TESTS = test/unit/test_periodic_forces test/unit/test_gpu_pme test/gb/test_gb_kernels test/md/test_leapfrog \
    test/md/test_repeatable test/md/test_minimiser test/md/test_persistent test/bridge/test_gpu_host \
    test/mpi/test_team_conduct test/unit/test_analysis test/bridge/test_analysis_kernels \
    test/md/test_large_molecules test/md/test_carried_points test/bridge/test_callbacks test/md/test_pair_turns \
    test/bridge/test_host_transfers
check-reversed:
	@test $(CUDA) = emulator || { echo 'check-reversed needs configure --enable-cuda-emulator' >&2; exit 1; }
	@BORNWALD_EMULATOR_ORDER=reverse BORNWALD_TEST_DEVICES=gpu $(MAKE) --no-print-directory check TESTS='$(KERNEL_TESTS)'

check-layers: $(PROGRAMS) $(SANDER_OBJECTS)
	@$(or $(PYTHON),python3) $(srcdir)/tools/layers.py .

ifneq ($(filter check check-gb,$(MAKECMDGOALS)),)
ifeq ($(and $(PYTHON),$(CMOCKA_LIBS)),)
$(error the tests need cmocka, pytest, NumPy and SciPy: run tools/install-packages tests, then configure again)
endif
endif

KERNEL_OBJECTS = $(call when,$(CUDA),$(filter %.cu.o,$(LIBRARY_OBJECTS)))
check-ptxas: $(KERNEL_OBJECTS)
	@$(or $(PYTHON),python3) $(srcdir)/tools/ptxas_guard.py --architectures '$(CUDA_ARCHS)' \
	    --budgets $(srcdir)/tools/kernel_budgets.txt $(KERNEL_OBJECTS:.o=.ptxas)

lint-flags: obj/build_info.h
	@echo -std=c11 $(OPENMP_CFLAGS) $(PROJECT_CPPFLAGS) $(TEST_CPPFLAGS) $(NCCL_CFLAGS) \
	    $(call when,$(MPI),$$($(MPICC) -show | tr ' ' '\n' | sed -n 's/^-I/-isystem /p'))
