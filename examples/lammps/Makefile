# Needs liblammps-dev and MPI. In a copy of this folder:
#     make PKG_CONFIG_PATH=PREFIX/lib/pkgconfig

CFLAGS = -O2

host: host.c
	mpicc $(CFLAGS) -o $@ host.c \
	    $(shell PKG_CONFIG_PATH='$(PKG_CONFIG_PATH)' pkg-config --cflags --libs bornwald-mpi liblammps) -lm

clean:
	rm -f host brine.data log.lammps

.PHONY: clean
