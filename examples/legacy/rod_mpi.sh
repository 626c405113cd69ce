#!/usr/bin/env bash
# Runs rod_mpi.c on three ranks of this machine, with or without a network.
#   examples/run mpi ["journal=rod.journal"]
set -euo pipefail
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 # for containers
export ASAN_OPTIONS=detect_leaks=0                               # Open MPI leaks
# These are Open MPI's settings for one small machine. MPICH needs none, and ignores them.
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
exec mpirun -n 3 "$FDNNUQ_BUILD/examples/legacy/rod_mpi" "$@"
