# What the wheel is built with. conda-forge's libraries ask for no more than glibc 2.28.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64
  - gfortran_linux-64
  - sysroot_linux-64=2.28
  - pkg-config
  - patchelf
  - openblas=*=pthreads*
  - hdf5=1.14=nompi*
  - zlib
  - libcurl<8.21 # later builds bring in ICU, which is 15 MB and needs a newer C++ library
  - jansson
  - sundials
