# shellcheck shell=bash
# What examples/run, tests/run and bench/run share: packages, Python environments and builds.
# Everything that they make goes under build/.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
export FDNNUQ_SOURCE=$root FDNNUQ_BUILD=$root/build/release FDNNUQ_PYTHON=$root/.ci/python

say() { echo "$@" >&2; }

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) || {
    say "$output"
    return 1
  }
}

# Installs whatever is missing from the named groups in packages.txt.
need_packages() {
  local package wanted missing=() sudo=()
  mapfile -t wanted < <(awk -v groups=" $* " 'index(groups, " " $1 " ") { print $2 }' \
    "$root/.ci/packages.txt")
  if ! command -v apt-get >/dev/null; then
    say "This needs your system's equivalents of these Debian packages: ${wanted[*]}"
    return
  fi
  local installed
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
  for package in "${wanted[@]}"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  quietly "${sudo[@]}" apt-get update &&
    quietly "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# need_python FOLDER REQUIREMENTS...: makes a virtual environment that holds them, unless
# FDNNUQ_VENV names one to use as it stands.
need_python() {
  [ -z "${FDNNUQ_VENV:-}" ] || return 0
  local folder=$1 file stamp
  shift
  need_packages python || return
  [ -x "$folder/bin/pip" ] || quietly python3 -m venv "$folder" || return
  for file; do
    stamp=$folder/installed-$(cksum <"$file" | cut -d' ' -f1)
    [ ! -e "$stamp" ] || continue
    say "Installing ${file#"$root"/} into ${folder#"$root"/}"
    quietly "$folder/bin/pip" install --no-compile -r "$file" && touch "$stamp" || return
  done
}

# configure NAME OPTIONS...: sets up build/NAME, or brings it up to date.
configure() {
  local folder=$root/build/$1
  shift
  if [ -e "$folder/build.ninja" ]; then
    quietly meson setup --reconfigure "$folder" "$root" "$@"
  else
    quietly meson setup "$folder" "$root" "$@"
  fi
}

# Builds targets of build/release, showing progress on a terminal.
build() {
  if [ -t 2 ]; then
    ninja -C "$FDNNUQ_BUILD" "$@" >&2
  else
    quietly ninja -C "$FDNNUQ_BUILD" "$@"
  fi
}
