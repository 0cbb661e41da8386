dnl After a change here, run autoconf and commit configure too.
AC_INIT([bornwald], [0.1.0])
AC_PREREQ([2.69])
AC_CONFIG_SRCDIR([include/bornwald.h])

AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
  [CUDA toolkit @<:@default: use it if found@:>@])], [], [with_cuda=check])
AC_ARG_WITH([cuda-arch], [AS_HELP_STRING([--with-cuda-arch=LIST],
  [GPU architectures, such as 90 or 80,90 @<:@default: the common cards@:>@])], [], [with_cuda_arch=])
AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi],
  [build bornwald.MPI @<:@default: if MPI is found@:>@])], [], [with_mpi=check])
AC_ARG_WITH([nccl], [AS_HELP_STRING([--with-nccl@<:@=DIR@:>@],
  [carry messages between GPUs by NCCL @<:@default: if it is found@:>@])], [], [with_nccl=check])
AC_ARG_WITH([fortran], [AS_HELP_STRING([--with-fortran],
  [build the Fortran module @<:@default: if a compiler is found@:>@])], [], [with_fortran=check])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
  [], [enable_werror=no])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers],
  [build host code with AddressSanitizer and UBSan])], [], [enable_sanitizers=no])
AC_ARG_ENABLE([cuda-emulator], [AS_HELP_STRING([--enable-cuda-emulator],
  [for tests only: run the CUDA kernels on the CPU])], [], [enable_cuda_emulator=no])

AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags])
AC_ARG_VAR([MPICC], [MPI C compiler wrapper])
AC_ARG_VAR([PYTHON], [Python 3 with pytest, NumPy and SciPy, for the tests])

dnl ---- Host compilers
: ${CFLAGS="-O3 -g1"}
: ${CXXFLAGS="-O2 -g1"}
: ${FCFLAGS="-O2"}
: ${NVCCFLAGS="-O3 -lineinfo"}
AC_PROG_CC
AS_IF([test "$GCC" != yes], [AC_MSG_ERROR([bornwald needs gcc or clang])])
AC_PROG_CXX
AC_OPENMP
AS_IF([test "$ac_cv_prog_c_openmp" = unsupported || test "$enable_openmp" = no],
  [AC_MSG_ERROR([bornwald needs OpenMP; with clang, install libomp-dev])])
AC_CHECK_PROGS([AR], [ar])
AC_CHECK_PROGS([OBJCOPY], [objcopy])
AC_CHECK_PROGS([PKG_CONFIG], [pkg-config pkgconf], [false])

dnl BW_C_FLAG(FLAG): adds a flag that not every compiler has to OPTIONAL_CFLAGS.
AC_DEFUN([BW_C_FLAG], [
  AC_MSG_CHECKING([whether $CC takes $1])
  bw_saved=$CFLAGS
  CFLAGS="$CFLAGS -Werror $1"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [bw_ok=yes; OPTIONAL_CFLAGS="$OPTIONAL_CFLAGS $1"], [bw_ok=no])
  CFLAGS=$bw_saved
  AC_MSG_RESULT([$bw_ok])])
BW_C_FLAG([-Wno-format-truncation])
BW_C_FLAG([-Wduplicated-cond])
BW_C_FLAG([-fno-semantic-interposition])
AC_SUBST([OPTIONAL_CFLAGS])

dnl ---- Libraries
dnl BW_LIBRARY(VARIABLE, MODULE, HEADERS, CALL, IF-MISSING): sets VARIABLE_CFLAGS and VARIABLE_LIBS from the
dnl user, pkg-config or -lMODULE, in this order, and bw_MODULE to what was found.
AC_DEFUN([BW_LIBRARY], [
  AC_ARG_VAR([$1_CFLAGS], [compiler flags for $2])
  AC_ARG_VAR([$1_LIBS], [linker flags for $2])
  AC_MSG_CHECKING([for $2])
  bw_$2=yes
  AS_IF([test -n "$[$1_LIBS]"], [],
    [$PKG_CONFIG --exists $2], [
      $1_CFLAGS=`$PKG_CONFIG --cflags $2`
      $1_LIBS=`$PKG_CONFIG --libs $2`
      bw_$2=`$PKG_CONFIG --modversion $2`],
    [$1_LIBS=-l[]m4_bpatsubst([$2], [^lib])])
  bw_saved_cppflags=$CPPFLAGS bw_saved_libs=$LIBS
  CPPFLAGS="$CPPFLAGS $[$1_CFLAGS]" LIBS="$[$1_LIBS] -lm $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([$3], [$4])], [], [bw_$2=no $1_CFLAGS= $1_LIBS=])
  CPPFLAGS=$bw_saved_cppflags LIBS=$bw_saved_libs
  AC_MSG_RESULT([$bw_$2])
  AS_IF([test "$bw_$2" = no], [$5])])

BW_LIBRARY([NETCDF], [netcdf], [#include <netcdf.h>], [nc_inq_libvers();],
  [AC_MSG_ERROR([netcdf-c is missing; install libnetcdf-dev, or set NETCDF_CFLAGS and NETCDF_LIBS])])
BW_LIBRARY([FFTW], [fftw3], [#include <fftw3.h>], [fftw_cleanup();],
  [AC_MSG_ERROR([FFTW 3 is missing; install libfftw3-dev, or set FFTW_CFLAGS and FFTW_LIBS])])
dnl fftw_make_planner_thread_safe lets contexts on several threads make plans.
AC_CHECK_LIB([fftw3_threads], [fftw_make_planner_thread_safe], [FFTW_LIBS="-lfftw3_threads $FFTW_LIBS"],
  [AC_MSG_ERROR([FFTW must be 3.3.6 or later, built with --enable-threads])], [$FFTW_LIBS -lm -pthread])
BW_LIBRARY([ZLIB], [zlib], [#include <zlib.h>], [zlibVersion();],
  [AC_MSG_ERROR([zlib is missing; install zlib1g-dev, or set ZLIB_CFLAGS and ZLIB_LIBS])])
BW_LIBRARY([LZMA], [liblzma], [#include <lzma.h>], [return !lzma_version_number();],
  [AC_MSG_ERROR([liblzma is missing; install liblzma-dev, or set LZMA_CFLAGS and LZMA_LIBS])])
BW_LIBRARY([JANSSON], [jansson], [#include <jansson.h>], [json_object();],
  [AC_MSG_ERROR([Jansson is missing; install libjansson-dev, or set JANSSON_CFLAGS and JANSSON_LIBS])])
BW_LIBRARY([CMOCKA], [cmocka], [
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>], [print_message("");], [:])
AC_CHECK_HEADER([Random123/philox.h], [],
  [AC_MSG_ERROR([Random123 is missing; install librandom123-dev, or add its folder to CPPFLAGS])])

dnl ---- CUDA
CUDA=no
bw_cuda="no: the CPU back end only"
AS_IF([test "$enable_cuda_emulator" = yes], [
  CUDA=emulator
  CUDA_LIBS=-lstdc++
  bw_cuda="emulated on the CPU, for tests only"
], [test "$with_cuda" != no], [
  AS_CASE([$with_cuda],
    [yes|check], [bw_path=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin:/opt/cuda/bin],
    [bw_path=$with_cuda/bin])
  AS_IF([test -z "$NVCC"], [AC_PATH_PROG([NVCC], [nvcc], [], [$bw_path])])
  AS_IF([test -n "$NVCC"], [CUDA=yes],
    [test "$with_cuda" != check || test -n "$with_cuda_arch"],
    [AC_MSG_ERROR([no nvcc in $bw_path; name the toolkit with --with-cuda=DIR])])
])

AS_IF([test "$CUDA" = yes], [
  bw_release=`$NVCC --version | sed -n 's/.*release \(@<:@0-9.@:>@*\),.*/\1/p'`
  AS_VERSION_COMPARE([$bw_release], [11.8],
    [AC_MSG_ERROR([$NVCC is CUDA $bw_release; use 11.8 or later (--with-cuda=DIR), or --without-cuda])])

  bw_supported=`$NVCC --list-gpu-arch | sed 's/compute_//' | sort -n | tr '\n' ' '`
  dnl Code for X.y also runs on X.z for z > y, so these cover every card from Volta to Blackwell.
  bw_wanted=`echo "${with_cuda_arch:-70 75 80 86 90 100 120}" | sed 's/sm_//g; s/\.//g; s/@<:@,;@:>@/ /g'`
  for bw_arch in `printf '%s\n' $bw_wanted | sort -nu`; do
    AS_CASE([" $bw_supported"],
      [*" $bw_arch "*], [
        CUDA_ARCHS="${CUDA_ARCHS:+$CUDA_ARCHS }$bw_arch"
        CUDA_GENCODE="$CUDA_GENCODE -gencode arch=compute_$bw_arch,code=sm_$bw_arch"
        bw_newest=$bw_arch],
      [AS_IF([test -n "$with_cuda_arch"],
        [AC_MSG_ERROR([CUDA $bw_release has no architecture "$bw_arch"; it has $bw_supported])])])
  done
  CUDA_GENCODE="$CUDA_GENCODE -gencode arch=compute_$bw_newest,code=compute_$bw_newest"

  AC_MSG_CHECKING([whether nvcc compiles a kernel])
  echo '__global__ void kernel(int *x) { *x = 1; }' > conftest.cu
  AS_IF([$NVCC -std=c++17 $NVCCFLAGS -arch=sm_$bw_newest -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_ERROR([no; see config.log. NVCCFLAGS="-O3 -ccbin g++-N" picks another host compiler])])

  dnl objcopy cannot hide gcc's "unique" symbols, which CUB would leave in the static library.
  AS_IF([$NVCC $NVCCFLAGS -Xcompiler=-fno-gnu-unique -E conftest.cu >/dev/null 2>&1],
    [CUDA_HOST_FLAGS=-fno-gnu-unique])

  dnl nvcc knows where its libraries are, whatever the layout of the toolkit.
  $NVCC --dryrun -c conftest.cu 2>&1 | tr -d '"' > conftest.txt
  for bw_flag in `sed -n 's/^#\$ LIBRARIES=//p' conftest.txt`; do
    AS_CASE([$bw_flag], [*/stubs], [], [-L*], [
      bw_dir=`cd "${bw_flag#-L}" 2>/dev/null && pwd` || continue
      CUDA_LIBS="$CUDA_LIBS -L$bw_dir"
      dnl The loader searches the system's folders anyway. In an RPATH they would come before a host's own.
      AS_CASE([`cd "$bw_dir" && pwd -P`], [/lib|/lib64|/lib/*-linux-gnu|/usr/lib|/usr/lib64|/usr/lib/*-linux-gnu], [],
        [CUDA_LIBS="$CUDA_LIBS -Wl,-rpath,$bw_dir"])])
  done
  CUDA_LIBS="$CUDA_LIBS -lcudart_static -lstdc++ -lrt"
  AC_CHECK_LIB([cudart_static], [cudaGetDeviceCount], [:],
    [AC_MSG_ERROR([the static CUDA runtime is missing from the toolkit])], [$CUDA_LIBS -ldl -pthread])
  bw_cuda="$bw_release ($NVCC), for sm $CUDA_ARCHS, plus PTX"
])
AC_SUBST([CUDA])
AC_SUBST([CUDA_ARCHS])
AC_SUBST([CUDA_GENCODE])
AC_SUBST([CUDA_HOST_FLAGS])
AC_SUBST([CUDA_LIBS])

dnl ---- MPI
MPI=no
bw_mpi=no
AS_IF([test "$with_mpi" != no], [
  AC_CHECK_PROGS([MPICC], [mpicc])
  AS_IF([test -n "$MPICC"], [
    AC_MSG_CHECKING([whether $MPICC links an MPI program])
    bw_saved=$CC
    CC=$MPICC
    AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <mpi.h>], [MPI_Init(0, 0);])], [MPI=yes bw_mpi=$MPICC])
    CC=$bw_saved
    AC_MSG_RESULT([$MPI])])
  AS_IF([test "$MPI" = no && test "$with_mpi" != check],
    [AC_MSG_ERROR([no working mpicc; install libopenmpi-dev, or set MPICC])])
])
AC_SUBST([MPI])

dnl ---- NCCL, for the programs and libraries that have MPI
bw_nccl=no
AS_IF([test "$with_nccl" != no && test "$CUDA" = yes && test "$MPI" = yes], [
  AC_MSG_CHECKING([for NCCL 2.14 or later])
  bw_root=${NCCL_HOME:-}
  AS_CASE([$with_nccl], [yes|check], [], [bw_root=$with_nccl])
  for bw_flag in `$NVCC --dryrun -c conftest.cu 2>&1 | tr -d '"' | sed -n 's/^#\$ INCLUDES=//p'`; do
    NCCL_CFLAGS="$NCCL_CFLAGS `echo $bw_flag | sed 's/^-I/-isystem /'`"
  done
  NCCL_CFLAGS="${bw_root:+-isystem $bw_root/include} $NCCL_CFLAGS -DBW_HAVE_NCCL"
  NCCL_LIBS="${bw_root:+-L$bw_root/lib -Wl,-rpath,$bw_root/lib} -lnccl"
  bw_saved_cppflags=$CPPFLAGS bw_saved_libs=$LIBS
  CPPFLAGS="$CPPFLAGS $NCCL_CFLAGS" LIBS="$NCCL_LIBS $CUDA_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <nccl.h>
#if NCCL_VERSION_CODE < 21400
#error
#endif]], [[return ncclGroupStart();]])], [bw_nccl=yes], [NCCL_CFLAGS= NCCL_LIBS=])
  CPPFLAGS=$bw_saved_cppflags LIBS=$bw_saved_libs
  AC_MSG_RESULT([$bw_nccl])])
AS_IF([test "$bw_nccl" = no && test "$with_nccl" != no && test "$with_nccl" != check],
  [AC_MSG_ERROR([NCCL needs CUDA, MPI and libnccl-dev; name its folder with --with-nccl=DIR])])
AC_SUBST([NCCL_CFLAGS])
AC_SUBST([NCCL_LIBS])

dnl ---- Fortran
FORTRAN=no
bw_fortran="no: the module is installed as source only"
AS_IF([test "$with_fortran" != no], [
  AC_CHECK_PROGS([FC], [gfortran ifx flang nvfortran])
  AS_IF([test -n "$FC"], [
    AC_MSG_CHECKING([whether $FC has iso_c_binding])
    printf 'program test\nuse iso_c_binding\nend program\n' > conftest.f90
    AS_IF([$FC $FCFLAGS conftest.f90 -o conftest >&AS_MESSAGE_LOG_FD 2>&1], [FORTRAN=yes bw_fortran=$FC])
    AS_IF([$FC --version 2>&1 | grep GNU >/dev/null], [FC_WARNINGS="-std=f2003 -Wall -Wextra"])
    AC_MSG_RESULT([$FORTRAN])])
  AS_IF([test "$FORTRAN" = no && test "$with_fortran" != check],
    [AC_MSG_ERROR([no working Fortran compiler; install gfortran, or set FC])])
])
AC_ARG_VAR([FC], [Fortran compiler])
AC_ARG_VAR([FCFLAGS], [Fortran compiler flags])
AC_SUBST([FC_WARNINGS])
AC_SUBST([FORTRAN])

dnl ---- Tests
AC_MSG_CHECKING([for Python with pytest, NumPy and SciPy])
bw_python=no
for bw_candidate in ${PYTHON:-python3 /usr/bin/python3}; do
  AS_IF([$bw_candidate -c 'import numpy, pytest, scipy' >&AS_MESSAGE_LOG_FD 2>&1], [bw_python=$bw_candidate; break])
done
AC_MSG_RESULT([$bw_python])
AS_IF([test "$bw_python" = no], [PYTHON=], [PYTHON=$bw_python])
AS_IF([test "$bw_python" = no || test "$bw_cmocka" = no],
  [bw_tests="no: make check needs libcmocka-dev, python3-pytest, python3-numpy and python3-scipy"],
  [bw_tests="cmocka $bw_cmocka, $PYTHON"])

AC_SUBST([WERROR], [$enable_werror])
AC_SUBST([SANITIZERS], [$enable_sanitizers])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT

cat <<END

$PACKAGE_STRING will be installed in $prefix
  C compiler  $CC $CFLAGS
  CUDA        $bw_cuda
  NetCDF      $bw_netcdf
  FFTW        $bw_fftw3
  MPI         $bw_mpi
  NCCL        $bw_nccl
  Fortran     $bw_fortran
  Tests       $bw_tests
END
