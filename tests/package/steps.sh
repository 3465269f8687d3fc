# shellcheck shell=bash
# The steps of scripts/package-check, which sets these.
declare build work

die() { say "$*" && exit 1; }

# quietly COMMAND...: shows the output only of a failure.
quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" && die "Failed: $*"; }; }

# refuses MESSAGE COMMAND...
refuses() {
  if "${@:2}" >"$work/log" 2>&1 || ! tr -s ' \n' ' ' <"$work/log" | grep -q "$1"; then
    cat "$work/log" && die "Expected '$1' from: ${*:2}"
  fi
}

# The user's project, outside the tree.
copy_consumer() {
  cp -r tests/package/{consumer,frozen} "$work"
  cp examples/{loop.c,loop.cpp,hello.cpp} tools/program/*.hpp "$work/consumer"
  [[ -f $build/lib/libapse.so ]] || die "There is no build in $build; run scripts/test first"
  c++ -std=c++20 -Iinclude "-I$build/include" -c tools/program/program.cpp -o "$work/consumer/program.o"
}

# configure_consumer NAME [CMAKE OPTION]...
configure_consumer() { cmake -S "$work/consumer" -B "$work/$1" -G Ninja "${@:2}"; }

# build_consumer NAME [CMAKE OPTION]...
build_consumer() {
  quietly configure_consumer "$@"
  quietly cmake --build "$work/$1"
}

# compiled_for FILE: the back end whose kernels it holds.
compiled_for() {
  case $(readelf -SW "$1") in
    *.nv_fatbin*) echo cuda ;;
    *.hip_fatbin*) echo hip ;;
    *) echo cpu ;;
  esac
}

# run_consumer NAME FOLDER BACKEND: its programs load the library under FOLDER, and hello has
# kernels for BACKEND.
run_consumer() {
  local programs=$work/$1 program backend=auto
  [[ $(compiled_for "$programs/hello") == "$3" ]] || die "hello has no kernels for $3"
  for program in loop-c loop hello; do
    [[ $(ldd "$programs/$program") == *"libapse.so.0 => $2/"* ]] || die "$program loads another Apse"
    # Only nvcc's kernels are sure to suit a GPU that this machine may have.
    [[ $program != hello || $3 == cuda ]] || backend=cpu
    quietly env APSE_BACKEND=$backend APSE_SUBLOCALES=2 timeout 120 "$programs/$program"
    grep -E '^2 GPU.* 20000 rounds each|^Hello from GPU 1' "$work/log" || die "$program said nothing"
  done
}

build_has() { grep -q "^set(Apse_BACKENDS .*$1" "$build/package/ApseConfig.cmake"; }
best_backend() {
  if build_has cuda; then echo cuda; else hip_or_cpu; fi
}
hip_or_cpu() {
  if build_has hip && command -v hipcc >/dev/null; then echo hip; else echo cpu; fi
}

# check_prefix FOLDER: it has all its parts, they run from there, and none leads back to the tree.
check_prefix() {
  local file
  for file in include/apse/version.h share/apse/chapel/glue.c \
    share/doc/apse/{LICENSE,README.md,docs/install.md}; do
    [[ -f $1/$file ]] || die "$1 lacks $file"
  done
  for file in apse-info apse-bench; do
    [[ -f $build/bin/$file ]] || continue
    [[ $(ldd "$1/bin/$file") == *"libapse.so.0 => $1/"* ]] || die "$file loads another Apse"
    quietly "$1/bin/$file" --help
  done
  for file in libapse-mlir.so apse/gomp/libgomp-plugin-nvptx.so.1; do
    [[ -f $build/lib/$file ]] || continue
    [[ $(ldd "$(find "$1" -path "*/$file")") == *"libapse.so.0 => $1/"* ]] ||
      die "$file is missing, or loads another Apse"
  done
  if grep -rIF -e "$PWD" -e "$build" -e "$work" "$1" ||
    find "$1" -type f \( -name '*.so.*' -o -path '*/bin/*' \) -exec readelf -d {} + |
    grep PATH | grep -F -e "$PWD" -e "$build" -e "$work"; then
    die "$1 depends on where it was built or installed"
  fi
}

install_and_move() {
  [[ ! -d $work/moved ]] || return 0
  quietly cmake --install "$build" --prefix "$work/installed"
  mv "$work/installed" "$work/moved"
}

step_prefix() {
  install_and_move
  check_prefix "$work/moved"
  local found=-DCMAKE_PREFIX_PATH=$work/moved
  build_consumer prefix "$found" -DCMAKE_CUDA_ARCHITECTURES=80-virtual
  run_consumer prefix "$work/moved" "$(best_backend)"
  build_consumer c-alone "$found" -DWITH_CXX=OFF
  refuses "APSE_CUDA is 'maybe'" configure_consumer c-alone -DAPSE_CUDA=maybe
  refuses 'APSE_CUDA is ON, but' configure_consumer c-alone -DAPSE_CUDA=on -DCMAKE_CUDA_COMPILER=/bin/false
  refuses "built without 'metal'" configure_consumer c-alone '-DWANTED=0.1;COMPONENTS;metal'
  refuses 'requested version "99"' configure_consumer c-alone -DWANTED=99
}

# Compiles nothing: the lists, then that they reach nvcc, and that packages have the full one.
step_architectures() {
  quietly cmake "-DTOOLS=$work/tools" -P tests/package/Architectures.cmake
  [[ $(cmake --preset package -N) == *'APSE_ARCHITECTURES="all"'* ]] || die "Packages lack some cards"
  build_has cuda || return 0
  mkdir "$work/turing"
  printf '#!/bin/sh\necho 7.5\n' >"$work/turing/nvidia-smi" && chmod +x "$work/turing/nvidia-smi"
  PATH=$work/turing:$PATH quietly env -u CUDAARCHS cmake -S . -B "$work/cards" -G Ninja \
    -DAPSE_PROGRAMS=OFF -DAPSE_TESTS=OFF -DAPSE_MPI=OFF
  [[ $(ninja -C "$work/cards" -t commands apse_copy_image) == *code=sm_75*code=sm_80*code=sm_90* ]] ||
    die "The library's kernels are not built for the machine's card"
  refuses 'for only a few cards' cpack --config "$work/cards/CPackConfig.cmake" -G TGZ -B "$work/cards"
}

# pack GENERATOR: into a folder of that name, whichever cards the build is for.
pack() { quietly cpack --config "$build/CPackConfig.cmake" -D CPACK_APSE_ANY_BUILD=ON -G "$1" -B "$work/$1"; }

step_deb() {
  pack DEB
  dpkg-deb --extract "$work"/DEB/apse_*.deb "$work/root"
  check_prefix "$work/root/usr"
  local depends wanted=(libc6 libstdc++6 libfmt libhwloc) package
  depends=$(dpkg-deb --field "$work"/DEB/apse_*.deb Depends)
  echo "Depends: $depends"
  [[ $(readelf -d "$build/lib/libapse.so") != *libmpi* ]] || wanted+=(mpi)
  for package in "${wanted[@]}"; do
    [[ $depends == *"$package"* ]] || die "The package does not depend on $package"
  done
  [[ ! $depends =~ cuda|nvidia|apse ]] || die "The package depends on too much"
  build_consumer deb "-DCMAKE_PREFIX_PATH=$work/root/usr" -DAPSE_CUDA=OFF -DCMAKE_BUILD_TYPE=Debug
  run_consumer deb "$work/root/usr" "$(hip_or_cpu)"
}

step_tarball() {
  pack TGZ
  mkdir "$work/unpacked"
  tar -xf "$work"/TGZ/apse-*.tar.gz -C "$work/unpacked" --strip-components=1
  check_prefix "$work/unpacked"
  build_consumer tarball "-DCMAKE_PREFIX_PATH=$work/unpacked" -DAPSE_CUDA=OFF -DAPSE_HIPCC=OFF
  run_consumer tarball "$work/unpacked" cpu
}

step_pkg-config() (
  install_and_move
  PKG_CONFIG_PATH=$(find "$work/moved" -name pkgconfig)
  LD_LIBRARY_PATH=$(pkg-config --variable=libdir "$PKG_CONFIG_PATH/apse.pc")
  export PKG_CONFIG_PATH LD_LIBRARY_PATH
  mkdir "$work/pkg-config" && cd "$work/pkg-config" || exit
  read -ra apse < <(pkg-config --cflags --libs 'apse >= 0.1')
  read -ra chapel < <(pkg-config --cflags --libs apse-chapel)
  read -ra flow < <(pkg-config --cflags --libs apse-flow)
  cc -std=c11 ../consumer/loop.c "${apse[@]}" -o loop-c
  cc -std=c11 ../frozen/chapel.c "${chapel[@]}" -o chapel
  c++ -std=c++20 ../consumer/{loop.cpp,program.o} "${apse[@]}" -lfmt -o loop
  c++ -std=c++20 ../consumer/{hello.cpp,program.o} "${apse[@]}" -lfmt -o hello
  if [[ -f $build/lib/libapse-checkpoint.so ]]; then
    read -ra checkpoint < <(pkg-config --cflags --libs apse-checkpoint)
    cc -std=c11 "$OLDPWD/tests/checkpoint/from_c.c" "${checkpoint[@]}" -o checkpoint
    APSE_BACKEND=cpu ./checkpoint
  fi
  # All of the flow's archive, to show that it needs nothing else.
  c++ -shared -Wl,--no-undefined,--whole-archive "${flow[@]}" -Wl,--no-whole-archive -o flow.so
  run_consumer pkg-config "$work/moved" cpu
  APSE_BACKEND=cpu timeout 120 ./chapel
)

step_frozen() {
  (cd tests/package/frozen && sha256sum --quiet --check SHA256SUMS) || die "A frozen file was edited"
  install_and_move
  quietly cmake -S "$work/frozen" -B "$work/frozen/build" -G Ninja "-DCMAKE_PREFIX_PATH=$work/moved" \
    -DAPSE_CUDA=OFF -DAPSE_HIPCC=OFF -DCMAKE_DISABLE_FIND_PACKAGE_{fmt,nlohmann_json}=ON
  quietly cmake --build "$work/frozen/build"
  APSE_BACKEND=cpu ctest --test-dir "$work/frozen/build" --output-on-failure --timeout 120
}

# The files as they are now, committed or not, as a repository outside the tree.
copy_sources() {
  [[ ! -d $work/apse ]] || return 0
  git init -q -b main "$work/apse"
  git ls-files -z --cached --others --exclude-standard |
    tar -c --null --ignore-failed-read -T - | tar -x -C "$work/apse"
  git -C "$work/apse" add .
  git -C "$work/apse" -c user.name=Apse -c user.email=apse@localhost commit -qm Apse --no-gpg-sign
}

# check_parent NAME: Apse's flags stayed with Apse, and its files are no part of the parent's install.
check_parent() {
  local command
  command=$(ninja -C "$work/$1" -t commands CMakeFiles/loop.dir/loop.cpp.o | tail -n 1)
  [[ $command == *loop.cpp && ! $command =~ \ -(W|O|fPIC|DNDEBUG) ]] || die "Flags leak: $command"
  quietly cmake --install "$work/$1" --prefix "$work/$1-installed"
  [[ ! -e $work/$1-installed ]] || die "Apse adds to its parent's install"
}

# The library takes minutes, and FetchContent adds it in the same way. So step_fetch builds and runs
# it, and this compiles only the parent's kernels.
step_subdirectory() {
  copy_sources
  local way=(-DWAY=subdirectory "-DWHERE=$work/apse")
  quietly configure_consumer parent-in-c "${way[@]}" -DWITH_CXX=OFF
  quietly configure_consumer parent "${way[@]}" -DCMAKE_CUDA_ARCHITECTURES=80-virtual
  quietly cmake --build "$work/parent" --target kernel-alone
  ! build_has cuda || [[ $(compiled_for "$work/parent/libkernel-alone.a") == cuda ]] ||
    die "The parent's kernel did not go through nvcc"
  check_parent parent
}

# This is also the build without CUDA, HIP and MPI, and the one whose ABI is compared.
step_fetch() {
  copy_sources
  CC=gcc CXX=g++ build_consumer fetch -DWAY=fetch "-DWHERE=file://$work/apse" \
    -DCMAKE_BUILD_TYPE=Debug -DAPSE_CUDA=OFF -DAPSE_HIP=OFF -DAPSE_MPI=OFF -DAPSE_WERROR=ON
  run_consumer fetch "$work/fetch" cpu
  check_parent fetch
  scripts/abi-check "$work/fetch/_deps/apse-build"
  tests/abi/check_guard.sh "$work/fetch/_deps/apse-build"
}
