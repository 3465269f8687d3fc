#!/usr/bin/env bash
# Builds the fuzz targets for libFuzzer, with ASan and UBSan, and runs each for a while. An input
# that breaks one lands in build-fuzz/found; add it to the target's own, where the tests run it.
# Usage: tests/fuzz/run.sh [SECONDS [TARGET]...]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"

seconds=${1:-60}
wanted=" ${*:2} "

need_build_packages
need clang-14 libclang-rt-14-dev
CC=clang-14 CXX=clang++-14 cmake -S . -B build-fuzz -G Ninja --log-level=WARNING \
  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 -DAPSE_SANITIZE=address,undefined,fuzzer-no-link \
  -DAPSE_CUDA=OFF -DAPSE_HIP=OFF -DAPSE_MPI=OFF -DAPSE_PROGRAMS=OFF >/dev/null
cmake --build build-fuzz --target apse-fuzz-runtime apse-fuzz-programs

status=0
for program in build-fuzz/bin/apse-fuzz-{runtime,programs}; do
  for target in $("$program" --list); do
    [[ $# -lt 2 || $wanted == *" $target "* ]] || continue
    corpus=build-fuzz/corpus/$target
    log=build-fuzz/$target.log
    mkdir -p "$corpus" build-fuzz/found
    if "$program" --target="$target" --seeds="$corpus" "$corpus" -max_total_time="$seconds" -max_len=4096 \
      -timeout=20 -malloc_limit_mb=128 -artifact_prefix="build-fuzz/found/$target-" &>"$log"; then
      echo "$target: $(tail -n 1 "$log")"
    else
      echo "$target: FAILED; see $log"
      status=1
    fi
  done
done
exit $status
