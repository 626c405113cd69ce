#!/usr/bin/env bash
# The tutorials, built outside the checkout against an installed copy, give the same draws.
# shellcheck source=tests/bindings/install/outside.sh
. "$(dirname "$0")/outside.sh"

meson install -C "$FDNNUQ_BUILD" --no-rebuild --quiet --destdir "$work/staged"
PKG_CONFIG_PATH=$(find "$work/staged" -name pkgconfig)
prefix=$(dirname "$(find "$work/staged" -name include)")
export PKG_CONFIG_PATH LD_LIBRARY_PATH=${PKG_CONFIG_PATH%/*}
cp "$FDNNUQ_SOURCE"/examples/tutorial/{growth.*,glue.c} "$here"/{cmake/*,same_draws.c} .
read -ra flags < <(pkg-config --cflags --libs fdnnuq)
read -ra fortran_flags < <(pkg-config --cflags --libs fdnnuq-fortran)
exact=-ffp-contract=off

cc $exact growth.c "${flags[@]}" -o growth_c
./growth_c c.nc
gfortran $exact growth.f90 "${fortran_flags[@]}" -o growth_fortran
./growth_fortran fortran.nc

CXXFLAGS=$exact FFLAGS=$exact cmake -B cmake -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
cmake --build cmake
env -u LD_LIBRARY_PATH cmake/growth_cpp cpp.nc
env -u LD_LIBRARY_PATH cmake/growth_fortran fortran_by_cmake.nc

cmake -S "$here/mpi" -B mpi -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
cmake --build mpi
env -u LD_LIBRARY_PATH mpi/with_mpi

PKG_CPPFLAGS=$(pkg-config --cflags fdnnuq) PKG_LIBS=$(pkg-config --libs fdnnuq) R CMD SHLIB glue.c
Rscript growth.R glue.so r.nc
"$FDNNUQ_PYTHON" growth.py python.nc

cc same_draws.c "${flags[@]}" -o same_draws
./same_draws c.nc cpp.nc fortran.nc fortran_by_cmake.nc r.nc python.nc

# The installed library finds its PETSc module, and so gives no message.
cc "$here/subproject/without_petsc.c" "${flags[@]}" -o with_petsc
[ "$(./with_petsc; echo "$?")" = $'\n1' ]
