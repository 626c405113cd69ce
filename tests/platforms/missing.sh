#!/usr/bin/env bash
# Each part configures without the others' packages, and one message lists all that are required.
# shellcheck source=tests/bindings/install/outside.sh
. "$(dirname "$0")/../bindings/install/outside.sh"

cat >hiding <<'END'
#!/bin/sh
echo "$*" | grep -qiE "$HIDDEN" && exit 1
exec pkg-config "$@"
END
chmod +x hiding
export PKG_CONFIG=$work/hiding CMAKE=false

without() {
  rm -rf build
  HIDDEN=$1 meson setup build "$FDNNUQ_SOURCE" "${@:2}" >said 2>&1
}

has_targets() { ninja -C build -t query "$@" >/dev/null; }

without cmocka
has_targets example-diffusion_reaction example-nyc_covid bench-infer_zoo bench-pinn_accuracy
without 'curl|jansson|petsc|ompi|mpich' -Dcsv=disabled -Dsundials=disabled -Dtests=enabled
has_targets meson-test-prereq example-minimal bench-infer_zoo
without 'ompi|mpich'
grep 'PETSc *: NO' said

# No test is built from an example's source, and no example from a test's.
without nothing
python3 - <<'END'
import json
import os

for target in json.load(open("build/meson-info/intro-targets.json")):
    sources = [source for part in target["target_sources"] for source in part.get("sources", [])]
    homes = {path.removeprefix(os.environ["FDNNUQ_SOURCE"]).split("/")[1]
             for path in [target["defined_in"], *sources]}
    assert not {"tests", "examples"} <= homes, target["name"]
END

without 'blas|hdf5|zlib' && exit 1
grep 'apt-get install libopenblas-dev .* libhdf5-dev zlib1g-dev' said
CC=false without nothing && exit 1
grep 'apt-get install gcc .* libopenblas-dev .* libhdf5-dev' said
