#!/usr/bin/env bash
# Gives check_links.sh a manual with one flaw of each kind, and expects it to name just those.
set -euo pipefail
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir "$tree/docs"
echo '[Listed](docs/a.md), [its part](docs/a.md#the-part-xh), [abroad](https://example.org/a.md)' >"$tree/README.md"
touch "$tree/docs/unlisted.md" "$tree/source.cpp"
cat >"$tree/docs/a.md" <<'PAGE'
## The part: `x.h`
[Here](#the-part-xh), [`up`](../README.md), `docs/a.md`, `a[i](j)`
[Gone](gone.md), [renamed](#a-comment), `docs/moved.md`, [source](../source.cpp)
```sh
# A comment
[&](int) {}
```
PAGE

if report=$("$(dirname "$0")/check_links.sh" "$tree"); then exit 1; fi
diff - <(echo "$report") <<'EXPECTED'
docs/a.md:3: there is no docs/moved.md
docs/a.md:3: there is no gone.md
docs/a.md:3: no heading is #a-comment
docs/a.md:3: ../source.cpp is not installed with the manual
README.md does not list docs/unlisted.md
EXPECTED
