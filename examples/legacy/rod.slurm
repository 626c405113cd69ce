#!/usr/bin/env bash
#SBATCH --job-name=rod
#SBATCH --ntasks=65
#SBATCH --time=04:00:00
#SBATCH --requeue

# Rank 0 hands out the solves, and the other 64 ranks keep one chain each busy. The run stops itself
# ten minutes before the job's limit. After that, or after a lost node, submit this script again:
# it goes on from the journal, which must be on a file system that has locks.
srun ./rod_mpi "chains=64 seed=1 journal=rod.journal output=rod.nc max_seconds=13800"
