#!/usr/bin/env bash
# usage: headers.sh COMPILER
# Checks that compat's headers compile alone, and before and after the standard library's, and
# that what they lack does not compile.
set -euo pipefail
compiler=$1
cd "$(dirname "$0")/../../../compat/include"

compile() {
    "$compiler" -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -I. "$@" -xc++ -
}
includes() { printf '#include <%s>\n' "$@"; }

ours=(*.h)
theirs=(bits/stdc++.h arpa/inet.h ifaddrs.h net/if.h netdb.h pthread.h sys/mman.h unistd.h)

# The old annotations bring in many standard headers, which would hide a missing include.
for header in "${ours[@]}"; do
    includes "$header" | compile -std=c++17 -DNDCM_NO_OLD_SAL
done
for standard in c++17 c++20; do
    includes "${ours[@]}" "${theirs[@]}" | compile -std=$standard
    includes "${theirs[@]}" "${ours[@]}" | compile -std=$standard
done

statement() {
    { includes winsock2.h && echo "void f() { $1; }"; } | compile -std=c++17 -DNDCM_NO_OLD_SAL
}
statement 'CloseHandle(CreateEvent(nullptr, FALSE, FALSE, nullptr))'
for missing in 'CreateMutex(nullptr, FALSE, nullptr)' 'closesocket(0)' 'Sleep(_WIN32)' \
    'struct __declspec(empty_bases) S {}' 'int* p = nullptr; Sleep(_countof(p))' \
    'SetWaitableTimer(nullptr, nullptr, 0, f, nullptr, FALSE)'; do
    if statement "$missing" 2>/dev/null; then
        echo "This should not compile: $missing" >&2
        exit 1
    fi
done
