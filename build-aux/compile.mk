# Sources to objects: src/core/cell.c becomes obj/src/core/cell.o, and src/pme/x.cu obj/src/pme/x.cu.o.

sources = $(sort $(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/,$(1)))))
objects = $(patsubst %,obj/%.o,$(patsubst %.c,%,$(1)))
when = $(if $(filter yes,$(1)),$(2))
with_cuda = $(if $(filter no,$(CUDA)),,$(1))
comma = ,

# Starts a recipe line: makes the target's folder and names the step.
step = @mkdir -p $(@D); $(if $(V),set -x;,printf '  %-6s %s\n' $(1) $@;)

PROJECT_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/include -Iobj -D_POSIX_C_SOURCE=200809L \
    $(call with_cuda,-DBW_HAVE_CUDA) $(if $(filter emulator,$(CUDA)),-DBW_CUDA_EMULATOR) \
    $(DEPENDENCY_CFLAGS) $(CPPFLAGS)
TEST_CPPFLAGS = -I$(srcdir)/test $(CMOCKA_CFLAGS)
DEPEND = -MMD -MP -MF $(@:.o=.d)

# Without contraction, and without -march=native, results have the same bits on every CPU.
ARITHMETIC = -ffp-contract=off -fno-math-errno -fno-trapping-math
WARNINGS = -Wall -Wextra -Wshadow -Wformat-security -Wvla -Wpointer-arith $(call when,$(WERROR),-Werror)
C_WARNINGS = $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings \
    -Werror=implicit-function-declaration
SANITIZE = $(call when,$(SANITIZERS),-fsanitize=address$(comma)undefined -fno-sanitize-recover=all \
    -fno-omit-frame-pointer)
HOST_FLAGS = -fPIC -pthread $(ARITHMETIC) $(SANITIZE)
PROJECT_CFLAGS = -std=c11 $(HOST_FLAGS) $(OPENMP_CFLAGS) $(C_WARNINGS) $(OPTIONAL_CFLAGS) $(CFLAGS)

obj/test/% obj/mpi/test/%: PROJECT_CPPFLAGS += $(TEST_CPPFLAGS)

obj/%.o: $(srcdir)/%.c obj/flags | obj/build_info.h
	$(call step,CC) $(CC) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) $(DEPEND) -c $< -o $@

obj/mpi/%.o: $(srcdir)/%.c obj/flags | obj/build_info.h
	$(call step,MPICC) $(MPICC) -DBW_HAVE_MPI $(NCCL_CFLAGS) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) $(DEPEND) -c $< -o $@

ifeq ($(CUDA),emulator)
EMULATOR_FLAGS = -std=c++17 -I$(srcdir)/test/emulator/include $(HOST_FLAGS) -fno-strict-aliasing \
    -Wall -Wno-unknown-pragmas $(call when,$(WERROR),-Werror) $(CXXFLAGS)

obj/%.cu.o: $(srcdir)/%.cu obj/flags | obj/build_info.h
	$(call step,CXX) $(CXX) -x c++ -D__CUDACC__ -include cuda_runtime.h $(PROJECT_CPPFLAGS) \
	    $(EMULATOR_FLAGS) $(DEPEND) -c $< -o $@

obj/%.cpp.o: $(srcdir)/%.cpp obj/flags
	$(call step,CXX) $(CXX) $(PROJECT_CPPFLAGS) $(EMULATOR_FLAGS) -Wextra $(DEPEND) -c $< -o $@
else
# Every library, program and test holds the kernels of every architecture, which compress to about a fifth.
PROJECT_NVCCFLAGS = -std=c++17 $(CUDA_GENCODE) -Xfatbin=-compress-all -Xptxas=-v \
    $(addprefix -Xcompiler=,-fPIC $(CUDA_HOST_FLAGS) $(ARITHMETIC) -Wall -Wextra) \
    $(call when,$(WERROR),--Werror=all-warnings -Xcompiler=-Werror) $(NVCCFLAGS)

# These compute the same things in different kernels, and must round alike (see src/md/persistent_cuda.cu).
# Alchemy's forces must have the same bits with energies and without.
UNCONTRACTED = gb/row_kernels_cuda bonded/bonded_cuda force/torsion_boost_cuda force/alchemy_forces_cuda \
    md/update_cuda md/update_methods_cuda md/persistent_cuda md/barostat_cuda force/force_cuda \
    force/molecules_cuda
$(UNCONTRACTED:%=obj/src/%.cu.o): CONTRACTION = -fmad=false

# What ptxas says of each kernel stays in obj/.../x.cu.ptxas, for tools/ptxas_guard.py.
obj/%.cu.o: $(srcdir)/%.cu obj/flags | obj/build_info.h
	$(call step,NVCC) $(NVCC) $(PROJECT_CPPFLAGS) $(PROJECT_NVCCFLAGS) $(CONTRACTION) $(DEPEND) -c $< -o $@ \
	    2> $(@:.o=.ptxas); status=$$?; \
	    grep -v -e '^ptxas info' -e 'bytes stack frame' $(@:.o=.ptxas) >&2; exit $$status
endif

obj/fortran/bornwald_mpi.o: obj/fortran/bornwald.o
obj/fortran/%.o: $(srcdir)/src/bridge/%.f90 obj/flags
	$(call step,FC) cd $(@D) && $(FC) -fPIC $(FC_WARNINGS) \
	    $(if $(FC_WARNINGS),$(call when,$(WERROR),-Werror)) $(FCFLAGS) -c $(abspath $<) -o $(@F)

# These two files are rewritten only when their text changes, so that nothing is rebuilt without need.
replace_if_changed = if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

obj/flags: FORCE
	@mkdir -p $(@D); echo '$(subst ',,$(FLAGS_TEXT))' > $@.new; $(replace_if_changed)
FLAGS_TEXT := $(CC) $(CXX) $(FC) $(MPICC) $(NVCC) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) $(PROJECT_NVCCFLAGS) \
    $(EMULATOR_FLAGS) $(NCCL_CFLAGS) $(FCFLAGS) $(LDFLAGS)

# An archive from "make dist" has its commit in build-aux/commit.
COMMIT = $(shell cat $(srcdir)/build-aux/commit 2>/dev/null || \
    git -C $(srcdir) describe --always --dirty --abbrev=12 --exclude '*' 2>/dev/null || echo unknown)

obj/build_info.h: FORCE
	@mkdir -p $(@D); printf '#define BW_BUILD_%s "%s"\n' \
	    VERSION '$(VERSION)' \
	    COMMIT '$(COMMIT)' \
	    COMPILER "$$($(CC) --version | sed 1q)" \
	    CUDA_ARCHS '$(CUDA_ARCHS)' \
	    INSTALLED_DATA '$(datadir)/bornwald/dat' \
	    SOURCE '$(abs_srcdir)' > $@.new; $(replace_if_changed)

-include $(shell find obj -name '*.d' 2>/dev/null)
