# The Debian packages that each job needs, and the way to get them. For other scripts to source.
# shellcheck shell=bash disable=SC2034

build_packages=(
    g++ cmake ninja-build pkg-config
    libboost-dev librdmacm-dev libibverbs-dev ibverbs-providers
    libcli11-dev libfmt-dev nlohmann-json3-dev libisal-dev libpcap0.8-dev
)
host_test_packages=(
    python3 python3-pytest tshark iproute2 util-linux mount nftables strace bash-completion zsh fish
)
stock_packages=(rdmacm-utils ibverbs-utils perftest qperf fio libfabric-bin python3-pyverbs)
test_packages=(
    catch2 libgtest-dev librapidcheck-dev ccache mold
    "${stock_packages[@]}" "${host_test_packages[@]}"
)
guest_packages=(qemu-system-x86 kmod make xz-utils libelf1)
count_packages=(python3 valgrind)
bench_packages=(
    rdmacm-utils perftest ucx-utils tshark iproute2 python3-matplotlib "${count_packages[@]}"
)
portable_packages=(cmake ninja-build catch2 ccache)
windows_packages=(g++-mingw-w64-x86-64-posix wine wine64)
s390x_packages=(g++-s390x-linux-gnu qemu-user)
cortex_m_packages=(gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib qemu-system-arm)
package_packages=(dpkg-dev file git man-db)
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
lint_packages=(clang-19 clang-format-19 clang-tidy-22 shellcheck mypy flake8)

# The oldest versions that ndcm is tested with, which are Debian 12's.
declare -A oldest=(
    [g++]=12 [cmake]=3.25 [libboost-dev]=1.81 [librdmacm-dev]=44 [libibverbs-dev]=44
    [libcli11-dev]=2.1 [libfmt-dev]=9 [nlohmann-json3-dev]=3.11 [libisal-dev]=2.30
    [libpcap0.8-dev]=1.10
)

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

has_apt() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

# The rig fetches its kernel through apt, whose lists a container image usually leaves out.
need_package_lists() {
    if has_apt && [[ ! $(apt-get indextargets 'Identifier: Packages') ]]; then
        refresh_package_lists
    fi
}

# The packages that will do for one, the best first.
choices_for() {
    case $1 in
    libboost-dev) printf '%s\n' libboost-dev libboost1.{81..99}-dev ;; # Debian 12's default is 1.74.
    libelf1) printf '%s\n' libelf1t64 libelf1 ;;
    *) echo "$1" ;;
    esac
}

# Each of these two prints "PACKAGE VERSION" for those of its arguments that it has.
installed() {
    dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Version}\n' "$@" 2>/dev/null |
        sed -n 's/^installed //p'
}
offered() {
    LC_ALL=C apt-cache -o APT::Cmd::Pattern-Only=true policy "$@" 2>/dev/null |
        awk -F': *' '/^[^ ]/ { name = $1 } /Candidate: [0-9]/ { sub(/.*: /, ""); print name, $0 }'
}

# usage: choose installed|offered PACKAGE. Prints the first choice that is new enough, or fails.
choose() {
    local choices name version
    mapfile -t choices < <(choices_for "$2")
    while read -r name version; do
        if dpkg --compare-versions "${version#*:}" ge "${oldest[$2]:-0~}"; then
            echo "$name"
            return
        fi
    done < <("$1" "${choices[@]}")
    return 1
}

describe_need() {
    echo "    $1${oldest[$1]:+ ${oldest[$1]} or later}${2:-}"
}

# The user may have what apt lacks from elsewhere, but not without a CMake.
go_on_without_apt() {
    command -v cmake >/dev/null || exit 1
    echo "Going on, in case you have them from elsewhere." >&2
}

install_missing() {
    local package choice version missing=() chosen=() lacking=()
    if ! has_apt; then
        echo "There is no apt here, so nothing is installed. You need your system's form of:" >&2
        for package; do describe_need "$package" >&2; done
        go_on_without_apt
        return
    fi

    for package; do
        choose installed "$package" >/dev/null || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    refresh_package_lists
    for package in "${missing[@]}"; do
        if choice=$(choose offered "$package"); then
            chosen+=("$choice")
        else
            version=$(offered "$package" | cut -d' ' -f2)
            lacking+=("$(describe_need "$package" ": apt offers ${version:-none}")")
        fi
    done
    if ((${#lacking[@]})); then
        echo "Nothing is installed, because apt lacks what is needed. Debian 12 and 13 have it:" >&2
        printf '%s\n' "${lacking[@]}" >&2
        go_on_without_apt
        return
    fi

    echo "Installing: ${chosen[*]}"
    # One Boost's headers displace another's. Whoever is at the terminal gets to decide that.
    local install=(apt-get install --no-install-recommends "${chosen[@]}") consent=(-qq --yes)
    if "${install[@]}" --simulate | grep '^Remv ' && [[ -t 0 ]]; then
        consent=()
    fi
    as_root env DEBIAN_FRONTEND=noninteractive "${install[@]}" "${consent[@]}"
}
