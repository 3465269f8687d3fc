#!/usr/bin/env bash
# Usage: check_exports.sh LIBRARY HEADER...
# The library exports the functions that the headers declare and nothing else, and needs no driver.
set -euo pipefail
library=$1
shift
diff <(cat "$@" | sed -nE 's/^APSE_API .*\b(apse_[a-z_0-9]+)\(.*/\1/p' | sort) \
  <(nm -D --defined-only "$library" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort)
if readelf -d "$library" | grep -E 'NEEDED.*(libcuda|amdhip)'; then exit 1; fi
