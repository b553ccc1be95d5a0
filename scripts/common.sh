# Shell functions for ./run and .ci/run, which source this from the repository's root.

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# require_version PROGRAM LEAST: stops unless the program is there, at that version or a later one.
require_version() {
  local found
  found=$("$1" --version 2>/dev/null | head -n 1 | grep -oE '[0-9]+(\.[0-9]+)+' | tail -n 1) || true
  printf '%s\n' "$2" "${found:-0}" | sort --version-sort --check=quiet && return
  echo "fleetloc needs $1 $2 or later, and this machine has ${found:-none}" >&2
  exit 1
}

# Debian 12 has neither, so they are not installed here.
require_toolchain() {
  require_version "${CXX:-c++}" 16
  require_version cmake 4.4
}

# install_packages LIST...: installs what is missing of each scripts/packages/LIST.txt.
install_packages() {
  local list package missing=()
  for list in "$@"; do
    for package in $(sed 's/#.*//' "scripts/packages/$list.txt"); do
      [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
        missing+=("$package")
    done
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
  packages_changed=1
}

# build_in FOLDER TARGET...: builds the targets. It configures FOLDER first if that is new, or if
# new packages may have made optional parts possible.
build_in() {
  [[ -f $1/build.ninja && -z ${packages_changed:-} ]] || cmake -S . -B "$1" -G Ninja >&2
  cmake --build "$1" --parallel "$(nproc)" --target "${@:2}" >&2
}
