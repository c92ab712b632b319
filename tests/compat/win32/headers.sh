#!/usr/bin/env bash
# usage: headers.sh COMPILER GENERATED_HEADERS
# Checks that compat's headers compile alone, and before and after the standard library's, and
# that what they lack does not compile.
set -euo pipefail
compiler=$1
generated=$2
cd "$(dirname "$0")/../../../compat/include"

compile() {
    "$compiler" -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -I. \
        -I"$generated" -xc++ "$@" -
}
compile_c() { compile -xc -std=c11 -D_DEFAULT_SOURCE -DCOBJMACROS -Wstrict-prototypes "$@"; }
includes() { printf '#include <%s>\n' "$@"; }

ours=(*.h)
posix=(arpa/inet.h ifaddrs.h net/if.h netdb.h pthread.h sys/mman.h unistd.h)
theirs=(bits/stdc++.h "${posix[@]}")
in_c=({assert,errno,inttypes,math,signal,stdatomic,stdbool,stdio,stdlib,time}.h "${posix[@]}")

# The old annotations bring in many standard headers, which would hide a missing include.
for header in "${ours[@]}" wrl/client.h; do
    includes "$header" | compile -std=c++17 -DNDCM_NO_OLD_SAL
    [[ $header == wrl* ]] || { includes "$header" && echo 'int i;'; } | compile_c -DNDCM_NO_OLD_SAL
done
includes windows.h ndsupport.h ws2spi.h tchar.h "${in_c[@]}" | compile_c
includes "${in_c[@]}" windows.h ndsupport.h ws2spi.h tchar.h | compile_c
includes ndsupport.h | compile -std=c++17 -DNDCM_NO_OLD_SAL -DCINTERFACE -DCOBJMACROS
for standard in c++17 c++20; do
    includes "${ours[@]}" "${theirs[@]}" | compile -std=$standard
    includes "${theirs[@]}" "${ours[@]}" | compile -std=$standard
done

statement() {
    { includes winsock2.h && echo "void f() { $1; }"; } | compile -std=c++17 -DNDCM_NO_OLD_SAL
}
statement 'CloseHandle(CreateEvent(nullptr, FALSE, FALSE, nullptr))'
for missing in 'CreateMutex(nullptr, FALSE, nullptr)' 'closesocket(0)' 'Sleep(_WIN32)' \
    'ReadFile(nullptr, nullptr, 0, nullptr, nullptr)' \
    'struct __declspec(empty_bases) S {}' 'int* p = nullptr; Sleep(_countof(p))' \
    'SetWaitableTimer(nullptr, nullptr, 0, f, nullptr, FALSE)'; do
    if statement "$missing" 2>/dev/null; then
        echo "This should not compile: $missing" >&2
        exit 1
    fi
done
