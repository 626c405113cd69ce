# shellcheck shell=bash
# Moves to a folder outside the checkout, which is removed at the end.
set -euxo pipefail
here=$FDNNUQ_SOURCE/tests/bindings/install
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export here CCACHE_BASEDIR=$work CCACHE_NOHASHDIR=1
