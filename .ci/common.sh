# shellcheck shell=bash
# Sourced by the scripts beside it, after pipelines/setup.sh.

# shellcheck disable=SC2034
address_options=(-Dwerror=true -Dcuda=disabled -Doptimization=1 '-Db_sanitize=address,undefined'
  -Dc_args=-fno-sanitize-recover=all)

step() {
  printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

# Installs packages from conda-forge into a folder, unless it exists.
conda_environment() {
  local prefix=$1
  shift
  [[ -d $prefix/bin ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed, to install from conda-forge: $*" >&2
    return 1
  fi
  micromamba create -q -y -p "$prefix" -c conda-forge "$@"
}

# Usage: minimal_root FOLDER RELEASE
# Makes a Debian root that has apt and nothing more, from $SPEECHFEAT_MIRROR if that is set.
minimal_root() {
  install_packages debootstrap
  debootstrap --variant=minbase "$2" "$1" ${SPEECHFEAT_MIRROR:+"$SPEECHFEAT_MIRROR"} >/dev/null
}

# Usage: inside FOLDER COMMANDS [HOST-FOLDER]...
# Runs Bash commands in such a root, with an empty environment and none of the host's devices. They
# can read the named folders of the host, under the same paths. The mounts end with them.
inside() {
  # shellcheck disable=SC2016
  unshare --mount --fork sh -ec '
    mount --rbind /proc "$0/proc"
    mount -t tmpfs shm "$0/dev/shm"
    mount -t devpts pts "$0/dev/pts"
    commands=$1
    shift
    for shared; do
      mount --bind --read-only --mkdir "$shared" "$0$shared"
    done
    exec env -i HOME=/root PATH=/usr/sbin:/usr/bin chroot "$0" bash -euc "$commands"' "$@"
}

# Usage: install_inside FOLDER PACKAGE...
# Installs packages in such a root, without those that they only recommend.
install_inside() {
  inside "$1" "apt-get update -qq &&
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends ${*:2} >/dev/null"
}

# Usage: run_parts PREFIX NAME...
# Calls the function PREFIX_NAME for each name. A wrong name is refused before the first one starts.
run_parts() {
  local prefix=$1 name
  shift
  for name; do
    if ! declare -F "${prefix}_$name" >/dev/null; then
      echo "There is no part '$name', only: $(compgen -A function "${prefix}_" | cut -d_ -f2 | xargs)" >&2
      return 2
    fi
  done
  for name; do
    step "$name"
    "${prefix}_$name"
  done
  step "All passed"
}
