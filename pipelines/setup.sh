# shellcheck shell=bash
# Sourced by pipelines/demo, tests/run and the scripts in .ci, with $root set to the checkout.

# Without dpkg-dev, Meson installs into lib64, where GStreamer does not look.
build_packages=(gcc libc6-dev dpkg-dev meson ninja-build pkg-config libgstreamer1.0-dev
  libgstreamer-plugins-base1.0-dev libavformat-dev libopus-dev libarchive-dev libcsv-dev
  libyajl-dev zlib1g-dev)
# The C++ compiler is for the CUDA stand-in of the tests, which Meson configures.
# shellcheck disable=SC2034
demo_packages=("${build_packages[@]}" g++ gstreamer1.0-tools gstreamer1.0-plugins-base
  gstreamer1.0-plugins-good pocketsphinx-testdata)

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=() sudo=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. It needs the equivalents of: $*"
    return
  fi
  for package; do
    dpkg-query -W -f='${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || sudo=(sudo)
  echo "Installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    "${missing[@]}" >/dev/null
}

# Configures a build directory, with any further options for Meson.
configure() {
  local build=$1 again=()
  shift
  [[ -e $build/build.ninja ]] && again=(--reconfigure)
  local log
  # shellcheck disable=SC2154
  if ! log=$(meson setup "${again[@]}" "$build" "$root" "$@" 2>&1); then
    echo "$log" >&2
    return 1
  fi
}
