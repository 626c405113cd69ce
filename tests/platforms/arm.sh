#!/usr/bin/env bash
# Sets up build/arm, a cross-build for 64-bit Arm whose tests run under qemu-user. Debian's Arm
# libraries are unpacked in build/arm-packages, so the machine's own architectures stay as they are.
set -euo pipefail
# shellcheck source=.ci/setup.sh
. "$(dirname "$0")/../../.ci/setup.sh"

need_packages arm
sysroot=$root/build/arm-packages
libraries=$sysroot/usr/lib/aarch64-linux-gnu

unpack() {
  local state=$sysroot/apt file
  rm -rf "$sysroot"
  mkdir -p "$state"/{lists,archives}/partial
  touch "$state/status"
  local apt=(apt-get -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$state"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends libc6-dev libgfortran-12-dev \
    libopenblas-dev liblapacke-dev libhdf5-dev zlib1g-dev libcmocka-dev libnetcdf-dev
  (cd "$state/archives" && "${apt[@]}" download libsundials-dev) # the rest of it needs MPI
  for file in "$state"/archives/*.deb; do dpkg-deb --extract "$file" "$sysroot"; done
  find "$sysroot" -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$sysroot" {} \;
  rm -r "$state"
}

if [ ! -e "$sysroot/cross.ini" ]; then
  unpack
  cat >"$sysroot/cross.ini" <<END
[binaries]
c = ['aarch64-linux-gnu-gcc-12', '--sysroot=$sysroot']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-cpu', 'cortex-a72', '-L', '$sysroot']

[built-in options]
c_link_args = ['-L$sysroot/usr/lib/gcc/aarch64-linux-gnu/12']

[properties]
sys_root = '$sysroot'
pkg_config_libdir = ['$libraries/pkgconfig', '$libraries/openblas-pthread/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
fi
configure arm --cross-file "$sysroot/cross.ini" -Dwerror=true -Ddebug=false -Dtests=enabled \
  -Dauto_features=disabled -Dsundials=enabled
