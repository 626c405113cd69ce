#!/usr/bin/env bash
# The library works as a meson subproject, and without PETSc and MPI.
# shellcheck source=tests/bindings/install/outside.sh
. "$(dirname "$0")/outside.sh"

mkdir -p subprojects/fdnnuq
cp -r "$FDNNUQ_SOURCE"/{meson.build,meson_options.txt,include,lib,pkgconfig} subprojects/fdnnuq
cp "$here"/subproject/* "$FDNNUQ_SOURCE/examples/tutorial/growth.c" .
meson setup build -Ddebug=false --force-fallback-for=fdnnuq \
  -Dfdnnuq:petsc=disabled -Dfdnnuq:mpi=disabled -Dfdnnuq:fortran=disabled
ninja -C build growth without_petsc
build/growth
build/without_petsc
