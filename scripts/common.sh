# shellcheck shell=bash
# What the scripts share. Sourcing this moves to the top of the tree.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

say() { printf '\n== %s\n' "$*" >&2; }

# need PACKAGE...: installs the Debian or Ubuntu packages that are missing.
need() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu; assuming that you have the equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! sudo -n true 2>/dev/null; then
      say "Packages are missing. Install them with: sudo apt-get install ${missing[*]}"
      exit 1
    fi
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# The tools may have come from elsewhere, such as pip, so they are looked for by name.
need_build_packages() {
  local packages=(libfmt-dev libhwloc-dev libcli11-dev nlohmann-json3-dev libgtest-dev)
  command -v c++ >/dev/null || packages+=(g++)
  command -v cmake >/dev/null || packages+=(cmake)
  command -v ninja >/dev/null || packages+=(ninja-build)
  command -v pkg-config >/dev/null || packages+=(pkg-config)
  command -v mpicc >/dev/null && command -v mpirun >/dev/null ||
    packages+=(libopenmpi-dev openmpi-bin)
  need "${packages[@]}"
}

# configure PRESET [CMAKE OPTION]...
configure() {
  local preset=$1
  shift
  cmake --preset "$preset" --log-level=WARNING "$@" >/dev/null
}
