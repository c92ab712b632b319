# The Debian 12 packages that each job needs, and the way to get them. For other scripts to source.
# shellcheck shell=bash disable=SC2034

build_packages=(
    g++ cmake ninja-build pkg-config
    libboost1.81-dev librdmacm-dev libibverbs-dev ibverbs-providers
    libcli11-dev libfmt-dev nlohmann-json3-dev libisal-dev
)
test_packages=(
    catch2 librapidcheck-dev ccache python3 python3-pytest
    tshark iproute2 util-linux mount nftables rdmacm-utils
)
guest_packages=(qemu-system-x86 kmod make xz-utils libelf1)
bench_packages=(rdmacm-utils perftest ucx-utils iproute2 python3 python3-matplotlib)
portable_packages=(cmake ninja-build catch2 ccache)
windows_packages=(g++-mingw-w64-x86-64-posix wine wine64)
s390x_packages=(g++-s390x-linux-gnu qemu-user)
package_packages=(dpkg-dev file git man-db)
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
lint_packages=(clang-19 clang-format-19 clang-tidy-19 shellcheck mypy flake8)

on_debian_12() {
    grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "There is no sudo here. Run this as root, then try again: $*" >&2
        exit 1
    fi
}

refresh_package_lists() {
    # One unreachable source must not stop us: the next step says if something is really missing.
    as_root apt-get update -qq || echo "Going on with the package lists that apt has." >&2
}

# The rig fetches its kernel through apt, whose lists a container image usually leaves out.
need_package_lists() {
    if on_debian_12 && [[ ! $(apt-cache pkgnames linux-image-6.12-amd64) ]]; then
        refresh_package_lists
    fi
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

install_missing() {
    if ! on_debian_12; then
        echo "This is not Debian 12, so nothing is installed. You need your system's form of:"
        echo "$*" | fold -s -w 76 | sed 's/^/    /'
        return
    fi

    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    echo "Installing: ${missing[*]}"
    refresh_package_lists

    # Boost 1.81's headers displace 1.74's. Whoever is at the terminal gets to decide that.
    local install=(apt-get install --no-install-recommends "${missing[@]}") consent=(-qq --yes)
    if "${install[@]}" --simulate | grep '^Remv ' && [[ -t 0 ]]; then
        consent=()
    fi
    as_root env DEBIAN_FRONTEND=noninteractive "${install[@]}" "${consent[@]}"
}
