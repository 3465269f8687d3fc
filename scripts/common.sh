# shellcheck shell=bash
# What the scripts share. Sourcing this moves to the top of the tree.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

say() { printf '\n== %s\n' "$*" >&2; }

# try_to_install PACKAGE...: installs the Debian or Ubuntu packages that are missing, or fails.
try_to_install() {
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
      return 1
    fi
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  # With no network, apt would try each source again and again.
  "${as_root[@]}" apt-get update -qq -o Acquire::Retries=0 -o Acquire::http::Timeout=10 || return
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# need PACKAGE...: likewise, but a failure ends the script.
need() { try_to_install "$@" || exit 1; }

# The tools may have come from elsewhere, such as pip, so they are looked for by name.
need_build_packages() {
  local packages=(libboost-dev libfmt-dev libhwloc-dev libcli11-dev nlohmann-json3-dev libgtest-dev)
  command -v c++ >/dev/null || packages+=(g++)
  command -v cmake >/dev/null || packages+=(cmake)
  command -v ninja >/dev/null || packages+=(ninja-build)
  command -v pkg-config >/dev/null || packages+=(pkg-config)
  need "${packages[@]}"
}

# Other versions format differently and have other checks.
# shellcheck disable=SC2034 # The scripts read it.
lint_packages=(clang-format-14 clang-tidy-14 clang-14 libclang-14-dev llvm-14-dev shellcheck)

# offer TOOL...: installs tools that only save time, if that can be done. Each is its own package.
offer() {
  local tool missing=()
  for tool in "$@"; do command -v "$tool" >/dev/null || missing+=("$tool"); done
  ((${#missing[@]} == 0)) || try_to_install "${missing[@]}" || say "Going on without ${missing[*]}"
}

# offer_mpi [CMAKE OPTION]...: installs MPI if that can be done, unless the options turn it off.
offer_mpi() {
  if [[ ${*^^} =~ APSE_MPI(:[A-Z]+)?=(OFF|NO|FALSE|0) ]]; then return; fi
  command -v mpicc >/dev/null && command -v mpirun >/dev/null ||
    try_to_install libopenmpi-dev openmpi-bin ||
    say "Going on without MPI, so a job is one process"
}

# offer_hdf5 [CMAKE OPTION]...: likewise for HDF5.
offer_hdf5() {
  if [[ ${*^^} =~ APSE_HDF5(:[A-Z]+)?=(OFF|NO|FALSE|0) ]]; then return; fi
  command -v h5cc >/dev/null && command -v h5dump >/dev/null ||
    try_to_install libhdf5-dev hdf5-tools ||
    say "Going on without HDF5, so there are no checkpoints"
}

# run_tests PRESET [CTEST OPTION]...: one more at a time than there are cores, as many tests sleep.
run_tests() { ctest --preset "$1" --parallel $(($(nproc) + 1)) "${@:2}"; }

# configure PRESET [CMAKE OPTION]...
configure() {
  local preset=$1
  shift
  cmake --preset "$preset" --log-level=WARNING "$@" >/dev/null
}
