#!/usr/bin/env bash
# Tries this checkout as on other systems, from x86-64 Linux.
#
#   scripts/other_systems.sh windows [PYTEST ARGUMENTS]   the tests, under Wine
#   scripts/other_systems.sh arm                          a short trial, under qemu
#
# It needs git, pip, micromamba, and Debian's wine, wine64, binutils-mingw-w64-x86-64 and qemu-user,
# or their like. What it sets up stays in $STEERDEX_SYSTEMS, or ~/.cache/steerdex-systems.
# Wine is not NTFS or the Windows console.
set -euo pipefail
cd "$(dirname "$0")/.."

home=$(realpath -m "${STEERDEX_SYSTEMS:-${XDG_CACHE_HOME:-$HOME/.cache}/steerdex-systems}")
python_version=3.11
unset PYTHONDONTWRITEBYTECODE # or each command of each test compiles all that it imports
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

need() {
  for program; do
    command -v "$program" >/dev/null || { echo "$0: install $program first" >&2; exit 1; }
  done
}

# make_python NAME PLATFORM [PACKAGE...]
make_python() {
  [ ! -e "$home/$1/ready" ] || return 0
  micromamba create --quiet --yes --prefix "$home/$1" --platform "$2" \
    --channel conda-forge "python=$python_version" "${@:3}"
  touch "$home/$1/ready"
}

# install_into FOLDER EXTRAS [PIP ARGUMENT...]: this checkout, and what it needs if that has changed.
install_into() {
  local pip=(python3 -m pip install --quiet --upgrade --no-compile --target "$1")
  # A copy, so that no file of an earlier build gets into the wheel.
  mkdir "$work/source"
  git ls-files -z --cached --others --exclude-standard |
    tar --create --null --ignore-failed-read --files-from - | tar --extract -C "$work/source"
  python3 -m pip wheel --quiet --no-deps --wheel-dir "$work" "$work/source"
  local wheel=("$work"/*.whl)
  if cmp --silent pyproject.toml "$1/installed.toml"; then
    "${pip[@]}" --no-deps "${wheel[0]}"
  else
    "${pip[@]}" --python-version "$python_version" --only-binary :all: "${wheel[0]}$2" "${@:3}"
    cp pyproject.toml "$1/installed.toml"
  fi
}

# Wine 8 lacks this library, from which all that is written in Rust takes its random numbers.
add_bcryptprimitives() {
  local library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [ ! -e "$library" ] || return 0
  need x86_64-w64-mingw32-ld
  printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$work/exports.def"
  x86_64-w64-mingw32-ld --shared --entry 0 -o "$library" "$work/exports.def"
}

make_wine_prefix() {
  [ ! -e "$WINEPREFIX/ready" ] || return 0
  wineboot --init
  wine winecfg -v win10
  touch "$WINEPREFIX/ready"
}

# On Windows time.time() moves 64 times a second. Dask waits for ever to see Wine's stand still.
coarsen_clock() {
  cat >"$1/sitecustomize.py" <<END
import functools, time
time.time = functools.partial(lambda exact: int(exact() * 64) / 64, time.time)
END
}

windows() {
  need micromamba wine
  local packages=$home/windows/Lib/site-packages
  make_python windows win-64
  # pip judges markers by this system, so what only Windows needs is named here.
  install_into "$packages" "[dev]" --platform win_amd64 colorama tzdata
  coarsen_clock "$packages"
  export WINEPREFIX=$home/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  make_wine_prefix
  add_bcryptprimitives
  # Wine 8's own lack a function that numpy needs, and give LibRaw wrong pixels.
  export WINEDLLOVERRIDES=ucrtbase,vcomp140=n,b
  export NUMBA_CACHE_DIR='C:\kernels'
  # Python's streams must be pipes there.
  : | wine "$home/windows/python.exe" -m pytest -p no:cacheprovider "$@" 2>&1 | cat
}

arm() {
  need micromamba qemu-aarch64
  make_python arm linux-aarch64 sysroot_linux-aarch64=2.28
  install_into "$home/arm/lib/python$python_version/site-packages" "" \
    --platform=manylinux{_2_28,_2_27,_2_26,2014}_aarch64 pytest hypothesis
  # The compiler's child process starts through this too, as it is `sys.executable`.
  cat >"$home/arm/bin/emulated" <<END
#!/bin/sh
bin=\$(dirname "\$0")
exec qemu-aarch64 -cpu neoverse-n1 -L "\$bin/../aarch64-conda-linux-gnu/sysroot" -0 "\$0" \\
  "\$bin/python$python_version" "\$@"
END
  chmod +x "$home/arm/bin/emulated"
  # Indexes made on x86-64 must answer as they did there, and a new one must find its pictures.
  NUMBA_CACHE_DIR=$home/arm/kernels "$home/arm/bin/emulated" -m pytest -p no:cacheprovider \
    tests/test_stored_index.py tests/test_collections.py -k "stored_index or one_picture or a_few"
}

case "${1-}" in
  windows | arm) mkdir -p "$home" && "$@" ;;
  *) echo "usage: $0 windows [PYTEST ARGUMENTS] | arm" >&2; exit 2 ;;
esac
