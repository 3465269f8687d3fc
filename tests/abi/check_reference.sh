#!/usr/bin/env bash
# Usage: check_reference.sh PAGE HEADER...
# Each function that the headers declare starts one row of the page's tables, and no other does.
set -euo pipefail
page=$1
shift
diff --old-line-format="$page lacks a row for %L" --unchanged-line-format= \
  --new-line-format="$page has a row too many for %L" \
  <(cat "$@" | sed -nE 's/^APSE_API .*\b(apse_[a-z_0-9]+)\(.*/\1/p' | sort) \
  <(sed -nE 's/^\| .(apse_[a-z_0-9]+)\(.*/\1/p' "$page" | sort)
