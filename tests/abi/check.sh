#!/usr/bin/env bash
# check.sh PART: one check of the built library against the committed ABI, or `update`.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
library=$FDNNUQ_BUILD/lib/libfdnnuq.so
work=$FDNNUQ_BUILD/abi
mkdir -p "$work"

declarations() { python3 -B "$FDNNUQ_SOURCE/lib/bindings/generate/flatten.py" "$FDNNUQ_SOURCE/include" "$1"; }

# Taken from a library of empty functions with the declared signatures, to which `symbols` ties the
# real one. The real one's debug information would bring in the handles' private contents.
describe() {
  declarations header | sed -E '/^(typedef|enum|#|\/)/! s/;$/ { __builtin_trap(); }/' >"$work/api.c"
  (cd "$work" && cc -g -shared -fPIC api.c -o api.so -Wl,-soname,libfdnnuq.so.1 \
    "-Wl,--version-script=$FDNNUQ_SOURCE/lib/fdnnuq.map")
  abidw --no-architecture --no-corpus-path --no-comp-dir-path --no-elf-needed --no-show-locs \
    --type-id-style hash "$work/api.so"
}

case $1 in
symbols) # exactly the declared functions, each with a version
  diff <(declarations functions | sort) \
    <(nm -D --defined-only "$library" | awk '$2 != "A" { print $3 }' |
      sed -E 's/@@FDNNUQ_[0-9.]+$//; t; s/$/ has no version/' | sort)
  ;;
libraries) # nothing that would disturb a host: no PETSc, MPI, shared BLAS or OpenMP
  readelf -d "$library" | grep -F '[libfdnnuq.so.1]'
  readelf -d "$library" | sed -n 's/.*(NEEDED).*\[\(.*\)\.so.*/\1/p' >"$work/needed"
  grep -vxEf "$here/libraries.txt" "$work/needed" && exit 1
  ldd "$library" | grep -E 'petsc|libmpi|blas|gomp' && exit 1
  echo "Links only: $(xargs <"$work/needed")"
  ;;
description) # abidiff sees functions and types, but not the values of anonymous enums
  describe >"$work/libfdnnuq.abi"
  abidiff --no-added-syms --suppressions "$here/tables.abignore" {"$here","$work"}/libfdnnuq.abi
  declarations header >"$work/fdnnuq.h"
  grep '^enum' "$here/frozen/fdnnuq.h" | grep -v ABI_MINOR | grep -vxFf "$work/fdnnuq.h" && exit 1
  while read -r table; do # its members so far, in order
    grep -qF "${table%\}*}" "$work/fdnnuq.h" || { echo "Changed: $table" && exit 1; }
  done < <(grep '^typedef struct.*{' "$here/frozen/fdnnuq.h")
  ;;
clients) # built against the frozen header alone
  flags=(-std=c11 -O2 -Wall -Werror "-I$here/frozen")
  cc "${flags[@]}" -shared -fPIC "$here/kernel_plugin.c" "$library" -lm -o "$work/plugin.so"
  cc "${flags[@]}" "$here/client.c" "$library" -ldl -lm -o "$work/client"
  LD_LIBRARY_PATH=$FDNNUQ_BUILD/lib "$work/client" "$work/plugin.so"
  ;;
update)
  describe >"$here/libfdnnuq.abi"
  mkdir -p "$here/frozen"
  declarations header >"$here/frozen/fdnnuq.h"
  ;;
*) exit 2 ;;
esac
