#!/usr/bin/env bash
# pi_mpi prints the bits that pi prints, on any number of ranks. Usage: PI PI_MPI MPIRUN... -np
set -euo pipefail
pi=$1 pi_mpi=$2
shift 2

# In so few steps the last bits are not those of the true pi.
steps=100003
expected=$("$pi" --steps $steps | awk '$1 == "bits" { print $2 }')
[[ $expected == 0x1.921fb544* && $expected != 0x1.921fb54442d18p+1 ]]
for ranks in 1 2 3 5; do
  found=$("$@" $ranks "$pi_mpi" --steps $steps)
  echo "$ranks ranks: $found, pi: $expected"
  [[ $found == "$expected" ]]
done
