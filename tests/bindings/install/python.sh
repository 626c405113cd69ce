#!/usr/bin/env bash
# python.sh wheel|git: installs the package that way in a clean environment, and runs an inversion
# beside pip's own HDF5, netCDF and BLAS.
# shellcheck source=tests/bindings/install/outside.sh
. "$(dirname "$0")/outside.sh"

python3 -m venv clean
pip=(clean/bin/python -m pip)
export TMPDIR=$work
if [ "$1" = wheel ]; then
  package=$(echo "$FDNNUQ_SOURCE"/build/dist/*.whl)
else # a repository of the working tree, so that changes not yet committed are tested too
  mkdir source
  cp -r "$FDNNUQ_SOURCE"/{meson.build,meson_options.txt,pyproject.toml,include,lib} source
  git -C source init -q
  git -C source add .
  git -C source -c user.name=test -c user.email=test@localhost commit -qm 'The working tree'
  package=git+file://$work/source
fi
"${pip[@]}" install --no-compile "$package" h5py netCDF4 scipy \
  -c "$FDNNUQ_SOURCE/examples/requirements.txt" -c "$FDNNUQ_SOURCE/tests/requirements.txt"
rm -rf source

for order in before after; do
  clean/bin/python -I "$here/beside_others.py" $order "$FDNNUQ_SOURCE/tests/data" "$1"
done
clean/bin/python -I -m fdnnuq summary before.nc
ls clean/lib/python*/site-packages/fdnnuq/{py.typed,c.py,report/__init__.py}
