#!/usr/bin/env bash
# Usage: check_alone.sh PROGRAM
# Runs alone.c under Chapel's settings, with every GPU hidden.
set -uo pipefail
program=$1
export CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1
unset APSE_BACKEND APSE_SUBLOCALES CHPL_RT_NUM_GPUS_PER_LOCALE CHPL_GPU_NO_CPU_MODE_WARNING
# The program ends with Apse running, as Chapel's do, and ThreadSanitizer would linger for that.
export TSAN_OPTIONS="atexit_sleep_ms=0 ${TSAN_OPTIONS-}"
failures=0

# expect STATUS PATTERN MODE [VARIABLE=value]...: the pattern is for all of the output.
expect() {
  local output status
  output=$(env "${@:4}" "$program" "$3" 2>&1)
  status=$?
  if ((status != $1)) || ! [[ $output =~ ^$2$ ]]; then
    printf 'Expected status %s and /%s/ from "%s", but got %s and:\n%s\n' "$1" "$2" "${*:3}" \
      "$status" "$output"
    failures=1
  fi
}

cpu=APSE_BACKEND=cpu count=CHPL_RT_NUM_GPUS_PER_LOCALE
expect 0 '1 GPUs' work $cpu
expect 0 '3 GPUs' work $cpu "$count= 3 "
expect 0 '2 GPUs' work $cpu $count=2 APSE_SUBLOCALES=4
expect 0 '0 GPUs' work $cpu $count=0
expect 0 '1 GPUs' work $cpu $count=
expect 0 "warning: $count is 1000, .*ignored.1 GPUs" work $cpu $count=1000
for bad in -1 many 2x; do
  expect 1 "error: $count is \"$bad\", .*" work $cpu $count=$bad
done
expect 1 'error: .*APSE_BACKEND is "tpu".*' work APSE_BACKEND=tpu

expect 0 '.*falling back.*1 GPUs' work
expect 0 '.*falling back.*1 GPUs' work CHPL_GPU_NO_CPU_MODE_WARNING=No
expect 0 '2 GPUs' work CHPL_GPU_NO_CPU_MODE_WARNING=True $count=2

expect 0 'Apse .* 1 GPU.*cpu back end.*Sync with host: true.1 GPUs' debug $cpu
expect 0 '<file 3>:7: warning: verbose GPU was never started.1 GPUs' warn $cpu
expect 1 '<file 3>:7: error: kernel cannot be launched: .* no chpl_gpuBinary' launch $cpu
expect 1 'internal error: chpl_gpu_mem_memalign.*' memalign $cpu
exit $failures
