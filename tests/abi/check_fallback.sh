#!/usr/bin/env bash
# Usage: check_fallback.sh PROGRAM VISIBLE_DEVICES
set -euxo pipefail
export CUDA_VISIBLE_DEVICES=$2 HIP_VISIBLE_DEVICES=-1
unset APSE_BACKEND

output=$("$1" 2>&1)
[[ $(grep -c 'falling back to the cpu back end' <<<"$output") == 1 ]]
[[ $(grep -c '^42 on cpu$' <<<"$output") == 2 ]]

[[ $(APSE_BACKEND=cpu "$1" 2>&1) != *falling* ]]

for backend in cuda hip; do
  if output=$(APSE_BACKEND=$backend "$1" 2>&1); then exit 1; fi
  [[ $output == *"APSE_BACKEND is $backend, which cannot start: "?* ]]
done
