# Objects to programs and libraries. The build folder's bin/ and lib/ are laid out as an installation's.

LIBRARY_FOLDERS = src/* src/pme/*
LIBRARY_SOURCES := $(filter-out src/cli/%,$(call sources,$(LIBRARY_FOLDERS:=/*.c) \
    $(call with_cuda,$(LIBRARY_FOLDERS:=/*.cu)))) \
    $(if $(filter emulator,$(CUDA)),$(call sources,test/emulator/*.cpp))
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES))
CLI_OBJECTS := $(call objects,$(filter-out src/cli/main.c src/cli/mpi/%,$(call sources,src/cli/*.c src/cli/*/*.c)))
SANDER_OBJECTS := $(call objects,$(call sources,src/bridge/sander/*.c))
mpi_objects = $(patsubst %.c,obj/mpi/%.o,$(call sources,$(1)))
MPI_LIBRARY_OBJECTS := $(call when,$(MPI),$(call mpi_objects,src/comm/mpi/*.c src/bridge/mpi/*.c))
MPI_CLI_OBJECTS := $(call when,$(MPI),$(call mpi_objects,src/cli/mpi/*.c))

PROGRAMS = bin/bornwald $(if $(MPI_CLI_OBJECTS),bin/bornwald.MPI)
# libbornwald_mpi is the whole of libbornwald and the MPI calls: a host links one or the other.
LIBRARY_NAMES = bornwald $(if $(MPI_LIBRARY_OBJECTS),bornwald_mpi)
SHARED_LIBRARIES = $(LIBRARY_NAMES:%=lib/lib%.so)
STATIC_LIBRARIES = $(LIBRARY_NAMES:%=lib/lib%.a) $(call when,$(FORTRAN),lib/libbornwald_fortran.a)

all: $(PROGRAMS) $(SHARED_LIBRARIES) $(STATIC_LIBRARIES) lib/bornwald/libsander.so

LINKER = $(CC)
LINK = $(LINKER) $(OPENMP_CFLAGS) -pthread $(SANITIZE) $(CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ \
    $(filter %.o,$^) $(filter %.a,$^) $(DEPENDENCY_LIBS)
# A RUNPATH would hide the host's own RPATH, and load the system's libstdc++ into a conda Python that needs a newer.
# The library is never unloaded, since FFTW's planner keeps pointers to the lock that it brought in.
LINK_SHARED = $(LINK) -shared -Wl,--no-undefined -Wl,--disable-new-dtags -Wl,-z,nodelete \
    -Wl,--version-script=$(filter %.map,$^)
ARCHIVE = rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

# Changes when a source is removed, which no time stamp shows.
obj/members: FORCE
	@mkdir -p $(@D); echo $(LIBRARY_OBJECTS) $(CLI_OBJECTS) > $@.new; $(replace_if_changed)

obj/internal.a: $(LIBRARY_OBJECTS) obj/members
	$(call step,AR) $(ARCHIVE)

obj/cli.a: $(CLI_OBJECTS) obj/members
	$(call step,AR) $(ARCHIVE)

bin/bornwald: obj/src/cli/main.o obj/cli.a obj/internal.a
	$(call step,LINK) $(LINK) $(PROGRAM_LIBS)

bin/bornwald.MPI lib/libbornwald_mpi.so.$(VERSION): private LINKER = $(MPICC)
bin/bornwald.MPI lib/libbornwald_mpi.so.$(VERSION): private DEPENDENCY_LIBS += $(NCCL_LIBS)
bin/bornwald.MPI: $(MPI_CLI_OBJECTS) $(MPI_LIBRARY_OBJECTS) obj/cli.a obj/internal.a
	$(call step,LINK) $(LINK) $(PROGRAM_LIBS)

lib/libbornwald_mpi.so.$(VERSION) obj/libbornwald_mpi.o: $(MPI_LIBRARY_OBJECTS)

$(SHARED_LIBRARIES:=.$(VERSION)): %.$(VERSION): $(LIBRARY_OBJECTS) obj/members $(srcdir)/build-aux/exports.map
	$(call step,LINK) $(LINK_SHARED) -Wl,-soname,$(*F).$(SOVERSION)

$(SHARED_LIBRARIES): %: %.$(VERSION)
	@ln -sf $(<F) $@.$(SOVERSION) && ln -sf $(@F).$(SOVERSION) $@

# One object in which only bw_* is global, so that internal names cannot clash with a host's. Dissolving the
# section groups keeps the host's linker from discarding C++ inline functions that are now local.
$(LIBRARY_NAMES:%=obj/lib%.o): $(LIBRARY_OBJECTS) obj/members
	$(call step,LINK) $(CC) -r -nostdlib -Wl,--force-group-allocation -o $@ $(filter %.o,$^) && \
	    $(OBJCOPY) --wildcard --keep-global-symbol='bw_*' $@

$(LIBRARY_NAMES:%=lib/lib%.a): lib/%.a: obj/%.o
	$(call step,AR) $(ARCHIVE)

lib/libbornwald_fortran.a: obj/fortran/bornwald.o $(call when,$(MPI),obj/fortran/bornwald_mpi.o)
	$(call step,AR) $(ARCHIVE)

lib/bornwald/libsander.so: $(SANDER_OBJECTS) obj/internal.a $(srcdir)/src/bridge/sander/exports.map
	$(call step,LINK) $(LINK_SHARED) -Wl,-soname,libsander.so
