// The printf family with Microsoft's formats: %I64d, %Id, %I32d, %S, %ws and %hs; an `l` of 32
// bits; and, in the wide functions, a wide %s. Wide output reaches a stream as UTF-8 bytes, so it
// mixes freely with narrow output. A bad format, or %n, gives -1 with errno EINVAL.
//
// The standard names are redirected by macros, unless NDCM_NO_MS_PRINTF is defined.
#pragma once

#include "crt.h"

#include <stdarg.h>

// These undefine or define the macros below, and so must come first.
#include <inttypes.h>
#ifdef __cplusplus
#include <cinttypes>
#include <cstdio>
#include <cwchar>
#endif

NDCM_BEGIN_C

/// The standard functions of these names.
int ndcm_printf(const char* format, ...);
int ndcm_wprintf(const wchar_t* format, ...);
int ndcm_vprintf(const char* format, va_list arguments);
int ndcm_vwprintf(const wchar_t* format, va_list arguments);
int ndcm_fprintf(FILE* stream, const char* format, ...);
int ndcm_fwprintf(FILE* stream, const wchar_t* format, ...);
int ndcm_vfprintf(FILE* stream, const char* format, va_list arguments);
int ndcm_vfwprintf(FILE* stream, const wchar_t* format, va_list arguments);
int ndcm_sprintf(char* target, const char* format, ...);
int ndcm_vsprintf(char* target, const char* format, va_list arguments);
int ndcm_snprintf(char* target, size_t capacity, const char* format, ...);
int ndcm_vsnprintf(char* target, size_t capacity, const char* format, va_list arguments);
int ndcm_swprintf(wchar_t* target, size_t capacity, const wchar_t* format, ...);
int ndcm_vswprintf(wchar_t* target, size_t capacity, const wchar_t* format, va_list arguments);
int ndcm_fputws(const wchar_t* text, FILE* stream);
/// puts for wide text.
int _putws(const wchar_t* text);

/// Text that does not fit gives -1, ERANGE and an empty buffer.
int sprintf_s(char* target, size_t capacity, const char* format, ...);
int swprintf_s(wchar_t* target, size_t capacity, const wchar_t* format, ...);
int vsprintf_s(char* target, size_t capacity, const char* format, va_list arguments);
int vswprintf_s(wchar_t* target, size_t capacity, const wchar_t* format, va_list arguments);

/// The same, but text is first cut to `count` characters, or with _TRUNCATE to the buffer. A cut
/// gives -1.
int _snprintf_s(char* target, size_t capacity, size_t count, const char* format, ...);
int _snwprintf_s(wchar_t* target, size_t capacity, size_t count, const wchar_t* format, ...);
int _vsnprintf_s(char* target, size_t capacity, size_t count, const char* format,
                 va_list arguments);
int _vsnwprintf_s(wchar_t* target, size_t capacity, size_t count, const wchar_t* format,
                  va_list arguments);

/// These write the terminator only if there is room, and give -1 if the text itself is cut.
/// With a null target and no capacity they measure.
int _snprintf(char* target, size_t capacity, const char* format, ...);
int _snwprintf(wchar_t* target, size_t capacity, const wchar_t* format, ...);
int _vsnprintf(char* target, size_t capacity, const char* format, va_list arguments);
int _vsnwprintf(wchar_t* target, size_t capacity, const wchar_t* format, va_list arguments);

NDCM_END_C

#ifdef __cplusplus
// The forms that take the capacity from an array.
#define NDCM_FOR_ARRAYS(print, print_some, Char)                                                   \
    template <size_t N, class... Arguments>                                                        \
    int print(Char(&target)[N], const Char* format, Arguments... arguments)                        \
    {                                                                                              \
        return print(target, N, format, arguments...);                                             \
    }                                                                                              \
    template <size_t N, class... Arguments>                                                        \
    int print_some(Char(&target)[N], size_t count, const Char* format, Arguments... arguments)     \
    {                                                                                              \
        return print_some(target, N, count, format, arguments...);                                 \
    }
NDCM_FOR_ARRAYS(sprintf_s, _snprintf_s, char)
NDCM_FOR_ARRAYS(vsprintf_s, _vsnprintf_s, char)
NDCM_FOR_ARRAYS(swprintf_s, _snwprintf_s, wchar_t)
NDCM_FOR_ARRAYS(vswprintf_s, _vsnwprintf_s, wchar_t)
#undef NDCM_FOR_ARRAYS
#endif

#define printf_s ndcm_printf
#define wprintf_s ndcm_wprintf
#define fprintf_s ndcm_fprintf
#define fwprintf_s ndcm_fwprintf
#define vprintf_s ndcm_vprintf
#define vfprintf_s ndcm_vfprintf
#define vsnprintf_s _vsnprintf_s

#ifndef NDCM_NO_MS_PRINTF

#ifdef __cplusplus
// For std::printf and its kin.
namespace std {
using ::ndcm_printf, ::ndcm_wprintf, ::ndcm_vprintf, ::ndcm_vwprintf, ::ndcm_fprintf,
    ::ndcm_fwprintf, ::ndcm_vfprintf, ::ndcm_vfwprintf, ::ndcm_sprintf, ::ndcm_vsprintf,
    ::ndcm_snprintf, ::ndcm_vsnprintf, ::ndcm_swprintf, ::ndcm_vswprintf, ::ndcm_fputws;
}
#endif

// Only calls are redirected, which spares format attributes and the library's own to_string.
#undef printf
#define printf(...) ndcm_printf(__VA_ARGS__)
#undef wprintf
#define wprintf(...) ndcm_wprintf(__VA_ARGS__)
#undef vprintf
#define vprintf(...) ndcm_vprintf(__VA_ARGS__)
#undef vwprintf
#define vwprintf(...) ndcm_vwprintf(__VA_ARGS__)
#undef fprintf
#define fprintf(...) ndcm_fprintf(__VA_ARGS__)
#undef fwprintf
#define fwprintf(...) ndcm_fwprintf(__VA_ARGS__)
#undef vfprintf
#define vfprintf(...) ndcm_vfprintf(__VA_ARGS__)
#undef vfwprintf
#define vfwprintf(...) ndcm_vfwprintf(__VA_ARGS__)
#undef sprintf
#define sprintf(...) ndcm_sprintf(__VA_ARGS__)
#undef vsprintf
#define vsprintf(...) ndcm_vsprintf(__VA_ARGS__)
#undef snprintf
#define snprintf(...) ndcm_snprintf(__VA_ARGS__)
#undef vsnprintf
#define vsnprintf(...) ndcm_vsnprintf(__VA_ARGS__)
#undef swprintf
#define swprintf(...) ndcm_swprintf(__VA_ARGS__)
#undef vswprintf
#define vswprintf(...) ndcm_vswprintf(__VA_ARGS__)
#undef fputws
#define fputws(...) ndcm_fputws(__VA_ARGS__)

// The C library builds PRIu64 and its kin on an `l`, which now means 32 bits.
#undef __PRI64_PREFIX
#define __PRI64_PREFIX "ll"
#undef __PRIPTR_PREFIX
#define __PRIPTR_PREFIX "ll"

#endif
