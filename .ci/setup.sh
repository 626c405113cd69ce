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

installed_packages() {
  dpkg-query -W -f '${db:Status-Status} ${Package}\n' 2>/dev/null | sed -n 's/^installed //p'
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Installs whatever is missing from the named groups in packages.txt.
need_packages() {
  local package wanted missing=()
  mapfile -t wanted < <(awk -v groups=" $* " 'index(groups, " " $1 " ") { print $2 }' \
    "$root/.ci/packages.txt")
  if ! command -v apt-get >/dev/null; then
    say "This needs your system's equivalents of these Debian packages: ${wanted[*]}"
    return
  fi
  local installed
  installed=$(installed_packages)
  for package in "${wanted[@]}"; do
    grep -qxF "$package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  quietly as_root apt-get update &&
    quietly as_root env DEBIAN_FRONTEND=noninteractive \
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

# in_conda NAME: makes build/NAME-packages from .ci/NAME.yml, if need be, and activates it.
in_conda() {
  local prefix=$root/build/$1-packages list=$root/.ci/$1.yml
  if ! command -v micromamba >/dev/null; then
    say "skipped: it needs micromamba, which Debian does not have"
    return 77
  fi
  if ! cmp -s "$list" "$prefix/made-from.yml"; then
    rm -rf "$prefix" "$root/build/$1"
    quietly micromamba create --yes --prefix "$prefix" --file "$list" &&
      cp "$list" "$prefix/made-from.yml" || return
  fi
  set +u # for the packages' own scripts
  eval "$(micromamba shell activate --shell bash --prefix "$prefix")"
  set -u
  # Nothing may come from the system unnoticed.
  export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig CMAKE=false
  if command -v ccache >/dev/null; then CC="ccache $CC"; fi
}

# configure NAME OPTIONS...: sets up build/NAME, or brings it up to date. Meson remembers what it
# did not find, so it starts afresh when the packages have changed.
configure() {
  local folder=$root/build/$1 packages how=()
  shift
  packages=$(installed_packages | grep -xFf <(awk '{ print $2 }' "$root/.ci/packages.txt") | cksum) || true
  if [ ! -e "$folder/build.ninja" ]; then
    rm -rf "$folder"
  elif [ "$packages" != "$(cat "$folder/packages" 2>/dev/null)" ]; then
    how=(--wipe)
  elif (($#)); then
    how=(--reconfigure)
  else
    return 0
  fi
  quietly meson setup "${how[@]}" "$folder" "$root" "$@" && echo "$packages" >"$folder/packages"
}

# Builds targets of build/release, showing progress on a terminal.
build() {
  if [ -t 2 ]; then
    ninja -C "$FDNNUQ_BUILD" "$@" >&2
  else
    quietly ninja -C "$FDNNUQ_BUILD" "$@"
  fi
}
