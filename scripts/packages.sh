# Sourced by the other scripts: installs the Debian or Ubuntu packages that are missing.

build_packages=(g++ cmake ninja-build opencl-c-headers ocl-icd-opencl-dev pocl-opencl-icd
  libboost-dev libcli11-dev)
test_packages=(doctest-dev librandom123-dev libeigen3-dev opencl-clhpp-headers libopenmpi-dev
  openmpi-bin python3)

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. Make sure that you have the equivalents of: $*" >&2
    return
  fi
  local missing=() package as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then return; fi
  echo "Installing the missing packages: ${missing[*]}" >&2
  if ((EUID != 0)); then as_root=(sudo); fi
  (
    flock 9 # Scripts may run side by side, but apt may not.
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  ) 9<"${BASH_SOURCE[0]}"
}

# Configures the folder $1, with the rest as options. A folder that exists keeps its generator.
configure() {
  local generator=()
  if [[ ! -f $1/CMakeCache.txt ]] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
  cmake -S . -B "$1" "${generator[@]}" --log-level=WARNING "${@:2}" >/dev/null
}
