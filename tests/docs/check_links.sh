#!/usr/bin/env bash
# Prints each link, anchor and quoted path of the manual that leads nowhere, and each page that the
# README does not list. Fails if there is one.
# Usage: check_links.sh TREE
set -euo pipefail
here=$(realpath "$(dirname "$0")")
cd "$1"

declare -A anchors
has_failed=0
complain() { echo "$1" && has_failed=1; }

found=$(LC_ALL=C awk -f "$here/references.awk" ./*.md docs/*.md)
while read -r kind page line target; do
  [[ $kind != anchor ]] || anchors[${page#./}#$target]=1
done <<<"$found"

while read -r kind page line target; do
  if [[ $kind == path ]]; then
    [[ -e $target ]] || complain "$page:$line: there is no $target"
  elif [[ $kind == link ]]; then
    file=${target%%#*}
    file=${page%/*}/${file:-${page##*/}}
    if [[ ! -e $file ]]; then
      complain "$page:$line: there is no $target"
    elif [[ $(realpath -s --relative-to=. "$file") != @(docs|examples|docs/*|examples/*|+([A-Z])?(.md)) ]]; then
      complain "$page:$line: $target is not installed with the manual"
    elif [[ $target == *'#'* && ! ${anchors[$(realpath -s --relative-to=. "$file")#${target#*#}]-} ]]; then
      complain "$page:$line: no heading is $target"
    fi
  fi
done <<<"$found"

for page in docs/*.md; do
  grep -qF "]($page)" README.md || complain "README.md does not list $page"
done
exit "$has_failed"
