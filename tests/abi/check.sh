#!/usr/bin/env bash
# check.sh PART: one check of the built library against the committed ABI, or `update`.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
include=$FDNNUQ_SOURCE/include
library=$FDNNUQ_BUILD/lib/libfdnnuq.so
work=$FDNNUQ_BUILD/abi
mkdir -p "$work"

declarations() { python3 -B "$FDNNUQ_SOURCE/lib/bindings/generate/flatten.py" "$include" "$1"; }

describe() {
  abidw --headers-dir "$include" --drop-private-types --drop-undefined-syms --no-architecture \
    --no-corpus-path --no-comp-dir-path --no-elf-needed --no-show-locs --short-locs \
    --exported-interfaces-only --type-id-style hash "$library"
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
  abidiff --no-added-syms --suppressions "$here/tables.abignore" "$here/libfdnnuq.abi" "$work/libfdnnuq.abi"
  declarations header >"$work/fdnnuq.h"
  grep '^enum' "$here/frozen/fdnnuq.h" | grep -v ABI_MINOR | grep -vxFf "$work/fdnnuq.h" && exit 1
  echo "No constant has changed"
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
