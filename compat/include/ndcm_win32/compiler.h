// The keywords of Microsoft's compiler, and the small macros that every Windows header assumes.
#pragma once

#if defined(__cplusplus) ? __cplusplus < 201703L : __STDC_VERSION__ < 201112L
#error "ndcm's Windows headers need C11 or C++17, or later"
#endif
#if __SIZEOF_POINTER__ != 8
#error "ndcm's Windows headers have the layouts of 64-bit Windows"
#endif

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#include <type_traits>

#define EXTERN_C extern "C"
#define NDCM_BEGIN_C extern "C" {
#define NDCM_END_C }
#define NDCM_INLINE inline
#define NDCM_THREAD_LOCAL thread_local
#define FORCEINLINE inline
#define C_ASSERT(condition) static_assert(condition, #condition)
#else
#define EXTERN_C extern
#define NDCM_BEGIN_C
#define NDCM_END_C
#define NDCM_INLINE static inline
#define NDCM_THREAD_LOCAL _Thread_local
// In C, a plain inline function would need a definition elsewhere.
#define FORCEINLINE inline __attribute__((always_inline))
#define C_ASSERT(condition) _Static_assert(condition, #condition)
#endif

/// Tells a client that it is built on ndcm. _WIN32, _WIN64 and _MSC_VER stay undefined, since
/// other libraries would take them as a promise of all of Windows.
#define NDCM_COMPAT 1

// Text is wide unless the project asks for Visual Studio's multi-byte character set.
#if defined(UNICODE) || defined(_UNICODE) || !defined(_MBCS)
#ifndef UNICODE
#define UNICODE 1
#endif
#ifndef _UNICODE
#define _UNICODE 1
#endif
#define NDCM_A_OR_W(name) name##W
#define __TEXT(text) L##text
#else
#define NDCM_A_OR_W(name) name##A
#define __TEXT(text) text
#endif
#define TEXT(text) __TEXT(text)

// 64-bit Windows has one calling convention too.
#define __cdecl
#define __stdcall
#define __fastcall
#define WINAPI
#define WINAPIV
#define APIENTRY
#define CALLBACK
#define NTAPI
#define WSAAPI

#define __int8 char
#define __int16 short
#define __int32 int
#define __int64 long long
#define __forceinline FORCEINLINE
#define CONST const
#define FAR
#define UNALIGNED

// A specifier that is not listed here is an error.
#define __declspec(specifier) NDCM_DECLSPEC_##specifier
#define NDCM_DECLSPEC_align(bytes) __attribute__((aligned(bytes)))
#define NDCM_DECLSPEC_deprecated __attribute__((deprecated))
#define NDCM_DECLSPEC_dllexport __attribute__((visibility("default")))
#define NDCM_DECLSPEC_dllimport
#define NDCM_DECLSPEC_noinline __attribute__((noinline))
#define NDCM_DECLSPEC_noreturn __attribute__((noreturn))
#define NDCM_DECLSPEC_nothrow
#define NDCM_DECLSPEC_novtable
#define NDCM_DECLSPEC_selectany __attribute__((weak))
#define NDCM_DECLSPEC_thread NDCM_THREAD_LOCAL
#define DECLSPEC_ALIGN(bytes) __declspec(align(bytes))
#define DECLSPEC_CACHEALIGN DECLSPEC_ALIGN(64)
#define DECLSPEC_NOINLINE __declspec(noinline)
#define DECLSPEC_NORETURN __declspec(noreturn)
#define DECLSPEC_NOVTABLE

#define __debugbreak() __builtin_trap()
#define UNREFERENCED_PARAMETER(name) ((void)(name))
#define FIELD_OFFSET(type, field) ((int)offsetof(type, field))
#define RTL_FIELD_SIZE(type, field) (sizeof(((type*)0)->field))
#define CONTAINING_RECORD(address, type, field) ((type*)((char*)(address) - offsetof(type, field)))

#ifdef __cplusplus
/// Never defined: its result has the size of the count, and a pointer does not match.
template <class T, size_t N>
char (&ndcm_count_of(T (&)[N]))[N];
#define _countof(array) (sizeof(ndcm_count_of(array)))
#else
#define _countof(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define ARRAYSIZE(array) _countof(array)
#define RTL_NUMBER_OF(array) _countof(array)

#if defined(NOMINMAX) || defined(min) || defined(max)
#elif !defined(__cplusplus)
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#else
// Functions, because macros of these names break the standard headers.
template <class A, class B, class Common = std::common_type_t<A, B>>
constexpr Common min(A a, B b)
{
    return static_cast<Common>(a) < static_cast<Common>(b) ? static_cast<Common>(a)
                                                           : static_cast<Common>(b);
}

template <class A, class B, class Common = std::common_type_t<A, B>>
constexpr Common max(A a, B b)
{
    return static_cast<Common>(a) > static_cast<Common>(b) ? static_cast<Common>(a)
                                                           : static_cast<Common>(b);
}
#endif
