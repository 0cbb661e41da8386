# Builds the example hosts against an installed bornwald, in a copy of this folder:
#     make PKG_CONFIG_PATH=PREFIX/lib/pkgconfig

package = $(shell PKG_CONFIG_PATH='$(PKG_CONFIG_PATH)' pkg-config $(1) bornwald)

ifeq ($(origin FC),default)
FC = gfortran
endif
CFLAGS = -O2
FFLAGS = -O2

all: minimal leapfrog

minimal: minimal.c inpcrd.h
	$(CC) $(CFLAGS) $(call package,--cflags) -o $@ minimal.c $(call package,--libs)

# The module is compiled from its installed source, so any Fortran compiler will do.
leapfrog: $(call package,--variable=includedir)/bornwald.f90 amber_files.f90 leapfrog.f90
	$(FC) $(FFLAGS) -o $@ $^ $(call package,--libs)

# Not in "all", since it needs MPI.
ranks: ranks.c inpcrd.h
	mpicc $(CFLAGS) -o $@ ranks.c $(shell PKG_CONFIG_PATH='$(PKG_CONFIG_PATH)' pkg-config --cflags --libs bornwald-mpi)

clean:
	rm -f minimal leapfrog ranks *.mod

.PHONY: all clean
