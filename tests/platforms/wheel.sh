#!/usr/bin/env bash
# Leaves in build/dist a manylinux_2_28 wheel that carries every library it needs, but not PETSc.
set -euo pipefail
# shellcheck source=.ci/setup.sh
. "$(dirname "$0")/../../.ci/setup.sh"
cd "$root"

tools=$root/build/wheel-tools
FDNNUQ_VENV='' need_python "$tools" "$root/tests/platforms/requirements.txt"
in_conda wheel
export PATH=$tools/bin:$PATH
rm -rf build/dist build/wheel build/wheel-raw

pip wheel --no-deps --no-build-isolation --wheel-dir build/wheel-raw . -Cbuild-dir=build/wheel \
  -Csetup-args=-D{petsc=disabled,sundials=enabled,umbridge=enabled,blas=static} \
  -Csetup-args=-Dc_args="$CFLAGS -DFQ_BUNDLED_LIBCURL"
LD_LIBRARY_PATH=$CONDA_PREFIX/lib auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat \
  --strip --wheel-dir build/wheel-raw/repaired build/wheel-raw/*.whl

wheel unpack --dest build/wheel-raw/open build/wheel-raw/repaired/*.whl
python3 tests/platforms/notices.py "$CONDA_PREFIX" build/wheel-raw/open/*
mkdir build/dist
wheel pack --dest-dir build/dist build/wheel-raw/open/*
wheel tags --remove --python-tag py3 --abi-tag none build/dist/*.whl # it is called through ctypes
ls -l build/dist
(($(stat -c %s build/dist/*.whl) < 40000000))
