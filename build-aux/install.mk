# Installation and the source archive.

.PHONY: install install-built uninstall stage dist

pkgdatadir = $(datadir)/bornwald
amberhomedir = $(libdir)/bornwald/amberhome
cmakedir = $(libdir)/cmake/bornwald
PKGCONFIG_NAMES = bornwald $(call when,$(FORTRAN),bornwald-fortran) \
    $(if $(MPI_LIBRARY_OBJECTS),bornwald-mpi $(call when,$(FORTRAN),bornwald-mpi-fortran))

# The package files find everything from their own place, so an installation may be moved.
FILL_IN = sed -e 's|@VERSION@|$(VERSION)|g' -e 's|@SOVERSION@|$(SOVERSION)|g' \
    -e 's|@LIBDIR_TO_INCLUDEDIR@|$(shell realpath -ms --relative-to='$(libdir)' '$(includedir)')|g' \
    -e 's|@NCCL_LIBS@|$(NCCL_LIBS)|g' \
    -e 's|@PRIVATE_LIBS@|$(strip $(DEPENDENCY_LIBS) $(OPENMP_CFLAGS) -pthread $(SANITIZE))|g'

# What MMPBSA.py looks for in $AMBERHOME/bin besides sander; see docs/mmpbsa.md.
AMBER_PROGRAMS = cpptraj gbnsr6 mmpbsa_py_energy mmpbsa_py_nabnmode rism3d.snglpnt sander.APBS

# $(call put,MODE,FOLDER,FILES), $(call put_template,FOLDER,NAME) and $(call put_tree,FOLDER,SOURCE-FOLDER).
put = install -d '$(DESTDIR)$(2)' && install -m $(1) $(3) '$(DESTDIR)$(2)'
put_template = $(FILL_IN) $(srcdir)/build-aux/$(2).in | install -D -m 644 /dev/stdin '$(DESTDIR)$(1)/$(2)'
put_tree = install -d '$(DESTDIR)$(1)' && tar -C $(srcdir) --exclude=__pycache__ --mode=a+rX,go-w -cf - $(2) | \
    tar -C '$(DESTDIR)$(1)' --no-same-owner -xpf -

install: all
	@$(MAKE) --no-print-directory install-built

install-built:
	$(call put,755,$(bindir),$(PROGRAMS) $(srcdir)/src/plot/bornwald-plot)
	$(call put,644,$(includedir),$(wildcard $(srcdir)/include/*.h $(srcdir)/src/bridge/*.f90) \
	    $(call when,$(FORTRAN),obj/fortran/*.mod))
	$(call put,644,$(libdir),$(STATIC_LIBRARIES))
	$(call put,755,$(libdir),$(SHARED_LIBRARIES:=.$(VERSION)))
	cp -Pf $(SHARED_LIBRARIES) $(SHARED_LIBRARIES:=.$(SOVERSION)) '$(DESTDIR)$(libdir)'
	$(call put,755,$(libdir)/bornwald,lib/bornwald/libsander.so)
	$(call put,755,$(amberhomedir)/bin,$(srcdir)/build-aux/run-from-path)
	@$(foreach name,$(AMBER_PROGRAMS),ln -sf run-from-path '$(DESTDIR)$(amberhomedir)/bin/$(name)' &&) :
	ln -sf "$$(realpath -ms --relative-to='$(amberhomedir)/bin' '$(bindir)/bornwald')" \
	    '$(DESTDIR)$(amberhomedir)/bin/sander'
	@$(foreach name,$(PKGCONFIG_NAMES),$(call put_template,$(libdir)/pkgconfig,$(name).pc) &&) :
	@$(call put_template,$(cmakedir),bornwaldConfig.cmake)
	@$(call put_template,$(cmakedir),bornwaldConfigVersion.cmake)
	@$(call put_tree,$(pkgdatadir),dat examples)
	@$(call put_tree,$(docdir),AUTHORS LICENSE $(call sources,README.md) docs)

uninstall:
	rm -f $(foreach name,bornwald bornwald.MPI bornwald-plot,'$(DESTDIR)$(bindir)/$(name)') \
	    '$(DESTDIR)$(includedir)'/bornwald*.h '$(DESTDIR)$(includedir)'/bornwald*.f90 \
	    '$(DESTDIR)$(includedir)'/bornwald*.mod '$(DESTDIR)$(libdir)'/libbornwald* \
	    '$(DESTDIR)$(libdir)'/pkgconfig/bornwald*.pc
	rm -rf '$(DESTDIR)$(libdir)/bornwald' '$(DESTDIR)$(cmakedir)' '$(DESTDIR)$(pkgdatadir)' \
	    $(foreach name,AUTHORS LICENSE README.md docs,'$(DESTDIR)$(docdir)/$(name)')

# A private installation, for the tests.
stage: all
	@rm -rf stage && $(MAKE) -s install-built DESTDIR='$(CURDIR)/stage' bindir=/bin libdir=/lib includedir=/include \
	    datadir=/share docdir=/share/doc/bornwald

# The files that git tracks. An archive lists them, so that it can make another.
DIST = bornwald-$(VERSION)
dist:
	@rm -rf obj/$(DIST) && mkdir -p obj/$(DIST)/build-aux
	@cat $(srcdir)/build-aux/manifest > obj/$(DIST)/build-aux/manifest 2>/dev/null || \
	    git -C $(srcdir) ls-files > obj/$(DIST)/build-aux/manifest
	@echo '$(COMMIT)' > obj/$(DIST)/build-aux/commit
	@tar -C $(srcdir) -cf obj/$(DIST).tar -T obj/$(DIST)/build-aux/manifest
	@tar -C obj/$(DIST) -xf obj/$(DIST).tar
	tar -C obj --sort=name --owner=0 --group=0 -czf $(DIST).tar.gz $(DIST)
	@rm -rf obj/$(DIST) obj/$(DIST).tar
