#!/usr/bin/env bash
# What the examples print, and how they end. Usage: PI OPTION_PRICING DEVICES
set -euo pipefail
pi=$1 option_pricing=$2 devices=$3
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'echo "failed at line $LINENO"; cat "$folder/out"' ERR

# Usage: STATUS PATTERN COMMAND...
expect() {
  local status=0
  "${@:3}" >"$folder/out" 2>&1 || status=$?
  if ((status != $1)) || ! grep -qE -- "$2" "$folder/out"; then
    echo "wanted status $1 and \"$2\" from ${*:3}, got status $status"
    return 1
  fi
}

# Four units in the last place of a float are 9.5e-7.
expect 0 '^error +-?[0-9.]+e(-0[89]|\+00)|^error +-?[0-8]\.[0-9]+e-07' "$pi" --type float
expect 0 'TYPE1=double -D N=8' "$pi" --steps 1000 --width 8 --show-source --work-items 2
expect 0 '^pi +3\.141592736923' "$pi" --steps 1000 --device both # pi + h^2 / 12
expect 2 'many.* is not a count' "$pi" --steps many
expect 2 'is not a count' "$pi" --steps -5
expect 2 'no device matches "abacus"' "$pi" --device abacus
expect 2 'cannot write the checkpoint' "$pi" --steps 1e15 --checkpoint "$folder/no/file"

# SIGINT ends a run of days, which has drawn a bar on its terminal and saved its work.
if command -v script >/dev/null; then
  export pi folder
  ctrl_c() {
    until grep -qs '^tree' "$folder/long" && grep -qs ' left' "$folder/out"; do sleep 0.1; done
    printf '\003'
  }
  ctrl_c | expect 130 'stopped: the call was cancelled' timeout 120 \
    script -qec 'exec "$pi" --steps 1e15 --checkpoint "$folder/long"' /dev/null
  grep -qE '\[\.{30}\] +0% +[0-9]+:[0-9]{2} left' "$folder/out"
fi

# The contract's known prices are 10.45058 and, for 252 daily fixings, about 5.78.
prices=("$option_pricing" --samples 4e6 --paths 1e5)
expect 0 '^formula +10\.45058 .* [0-2]\.[0-9] standard errors' "${prices[@]}"
grep -qE '^Asian +5\.(7|8[0-5])' "$folder/out"
grep bits "$folder/out" >"$folder/alone"
if ! "$devices" | grep 'float: yes' >/dev/null; then
  echo "skipped the rest: no device keeps the promise in float"
  exit 77
fi
expect 0 '^device' "${prices[@]}" --device all --checkpoint "$folder/prices"
diff "$folder/alone" <(grep bits "$folder/out")
expect 0 '^resumed +100' "${prices[@]}" --checkpoint "$folder/prices"
diff "$folder/alone" <(grep bits "$folder/out")
expect 2 'from another job' "${prices[@]}" --strike 90 --checkpoint "$folder/prices"
expect 2 'tolerance is negative' "${prices[@]}" --tolerance -1
