#!/usr/bin/env bash
# bare.sh [COMMAND]: makes a minimal Debian in build/bare from this machine's apt sources. In it go
# the wheel of build/dist, alone, and then a copy of the working tree with nothing beside it, in which
# examples/run must give a reliable posterior. COMMAND, such as tests/run, then runs there too.
set -euo pipefail
# shellcheck source=.ci/setup.sh
. "$(dirname "$0")/../../.ci/setup.sh"
cd "$root"
if ((EUID != 0)); then exec sudo --preserve-env "$0" "$@"; fi

bare=$root/build/bare
certificates=/etc/host-certificates.crt

# The mounts are private and end with the command, so removing the folder can never reach them.
inside() {
  local network
  mapfile -t network < <(env | grep -iE '^((https?|no)_proxy|pip_(extra_)?index_url|pip_default_timeout)=')
  # shellcheck disable=SC2016 # for the inner shell
  unshare --mount sh -ec 'mount --rbind /proc "$0/proc"; mount --rbind /dev "$0/dev"
    mount --rbind /sys "$0/sys"; exec chroot "$0" "$@"' "$bare" \
    env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive \
    PIP_CERT=$certificates "${network[@]}" bash -exo pipefail -c "cd /root; $1"
}

need_packages bare
# shellcheck disable=SC1091 # the system's
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
quietly apt-get update
# shellcheck disable=SC2016 # apt's own fields
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $suite" | sort -u | head -n 1)
if [ -z "$mirror" ]; then
  say "This machine's apt sources have no Debian $suite."
  exit 1
fi
rm -rf --one-file-system "$bare"
unshare --mount debootstrap --variant=minbase "$suite" "$bare" "$mirror"

# Only how to reach the network carries over.
cp /etc/hosts "$bare/etc"
cp /etc/ssl/certs/ca-certificates.crt "$bare$certificates"
apt-config dump | grep -iE '^Acquire::(.*Proxy|Check-)' >"$bare/etc/apt/apt.conf.d/90host" || true
echo force-unsafe-io >"$bare/etc/dpkg/dpkg.cfg.d/throwaway"

cp build/dist/*.whl examples/tutorial/growth.py "$bare/root"
inside 'apt-get update && apt-get install -y --no-install-recommends python3-venv
  if ldconfig -p | grep -E "blas|lapack|gfortran|hdf5|netcdf|curl|jansson|sundials"; then exit 1; fi
  python3 -m venv wheel && wheel/bin/pip install ./*.whl
  wheel/bin/python growth.py | tee said && grep "Every check passed" said
  rm -r wheel && apt-get autoremove -y --purge python3-venv'

mkdir "$bare/root/fdnnuq"
tar -c --exclude=./build --exclude=./.git . | tar -x -C "$bare/root/fdnnuq"
inside 'cd fdnnuq && examples/run | tee ../said && grep "Every check passed" ../said'
if (($#)); then inside "cd fdnnuq && $1"; fi
rm -rf --one-file-system "$bare"
