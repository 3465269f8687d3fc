#!/usr/bin/env bash
# Usage: repeat.sh COUNT COMMAND...
set -eu
for ((run = 0; run < $1; ++run)); do "${@:2}"; done
