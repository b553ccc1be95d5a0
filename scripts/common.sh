# Shell functions for ./run and .ci/run, which source this from the repository's root.

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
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
