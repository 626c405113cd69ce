# conda-forge's compilers and libraries, with which `tests/run conda` builds and tests the library.
# They differ from Debian's on purpose: the newest releases, MPICH, an OpenMP build of OpenBLAS and
# the glibc of most clusters.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64
  - gxx_linux-64
  - gfortran_linux-64
  - sysroot_linux-64=2.28
  - meson
  - ninja
  - pkg-config
  - openblas=*=openmp*
  - hdf5
  - zlib
  - libcurl
  - jansson
  - sundials>=7
  - petsc>=3.26=real*
  - mpich
  - cmocka
  - libnetcdf
  - python=3.12
