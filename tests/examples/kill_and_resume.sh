#!/usr/bin/env bash
# Kills pi 20 times at random moments, changing its width and devices. Usage: PI
set -euo pipefail
pi=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
file=$folder/killed
RANDOM=5

saved() { awk '$1 == "tree" { sum += $3 } END { printf "%.0f", sum }' "$file"; }
inode() { stat -c '%i %y' "$file" 2>/dev/null || true; }

# About two seconds of work. A short run times only the launch, so the job grows until it is long.
run_unbroken() {
  rm -f "$folder/unbroken"
  "$pi" --steps "$steps" --checkpoint "$folder/unbroken" >"$folder/expected"
  milliseconds=$(awk '$1 == "run" { printf "%.0f", 1000 * $3 }' "$folder/expected")
}
steps=10000000 milliseconds=0
while ((milliseconds < 1500)); do
  steps=$((milliseconds < 200 ? steps * 10 : steps / milliseconds * 2000))
  run_unbroken
  # The driver may have spent that time on making machine code.
  if ((milliseconds >= 1500)); then run_unbroken; fi
done

# PoCL calls its CPU driver "pthread" up to version 3, and "cpu" after that.
twins="pthread pthread cpu cpu"
done=0 partial=0
for ((kill = 0; kill < 20; ++kill)); do
  flags=(--width $((kill % 2 ? 8 : 16)))
  # Not the first time: a quicker device beside the default could finish before any kill.
  if ((kill % 3 == 1)); then flags+=(--device all); fi
  before=$(inode)
  POCL_DEVICES="$twins" "$pi" --steps "$steps" "${flags[@]}" \
    --checkpoint "$file" --checkpoint-interval 0 >/dev/null &
  # The file is written as the job starts. Kills before that would test nothing.
  while [[ $(inode) == "$before" ]] && kill -0 $! 2>/dev/null; do sleep 0.01; done
  # The first kill comes as soon as some work is saved, however quick the device.
  while ((kill == 0 && $(saved) == 0)) && kill -0 $! 2>/dev/null; do sleep 0.01; done
  ((kill == 0)) || sleep "$(printf '0.%03d' $((RANDOM % 200)))"
  kill -KILL $! 2>/dev/null || true
  status=0
  wait $! 2>/dev/null || status=$?
  ((status == 137 || status == 0))
  now=$(saved)
  echo "kill $kill: $now of $steps saved"
  ((now >= done))
  if ((now > done && now < steps)); then partial=$((partial + 1)); fi
  done=$now
done
((partial > 0))

"$pi" --steps "$steps" --checkpoint "$file" >"$folder/found"
grep -q '^resumed' "$folder/found"
diff <(grep '^bits' "$folder/expected") <(grep '^bits' "$folder/found")
# All 32 lanes: a sum alone could round a difference away.
grep -q '^total' "$file"
diff <(grep '^total' "$folder/unbroken") <(grep '^total' "$file")
