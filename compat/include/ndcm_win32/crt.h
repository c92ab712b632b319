// The string, number and file functions that Microsoft's C runtime adds to the standard's.
// Narrow text is UTF-8, whatever the locale.
#pragma once

#include "types.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

typedef int errno_t;
typedef size_t rsize_t;

/// As a count: copy what fits, and return STRUNCATE if that was not all.
#define _TRUNCATE ((size_t)(-1))
#define STRUNCATE 80
#define _MAX_PATH MAX_PATH

#define _stricmp strcasecmp
#define _strnicmp strncasecmp
#define _wcsicmp wcscasecmp
#define _wcsnicmp wcsncasecmp
#define _strdup strdup
#define _wcsdup wcsdup
#define strtok_s strtok_r
#define wcstok_s wcstok
#define _atoi64 atoll
#define _strtoi64 strtoll
#define _strtoui64 strtoull
#define _wcstoi64 wcstoll
#define _wcstoui64 wcstoull
#define _byteswap_ushort __builtin_bswap16
#define _byteswap_ulong __builtin_bswap32
#define _byteswap_uint64 __builtin_bswap64

NDCM_BEGIN_C

/// The _s functions return EINVAL for a null pointer and ERANGE for a short buffer, and leave the
/// destination empty. They do not end the program, as Windows' default handler does.
errno_t memcpy_s(void* target, rsize_t capacity, const void* source, rsize_t count);
errno_t memmove_s(void* target, rsize_t capacity, const void* source, rsize_t count);
errno_t strcpy_s(char* target, rsize_t capacity, const char* source);
errno_t wcscpy_s(wchar_t* target, rsize_t capacity, const wchar_t* source);
errno_t strcat_s(char* target, rsize_t capacity, const char* source);
errno_t wcscat_s(wchar_t* target, rsize_t capacity, const wchar_t* source);
errno_t strncpy_s(char* target, rsize_t capacity, const char* source, rsize_t count);
errno_t wcsncpy_s(wchar_t* target, rsize_t capacity, const wchar_t* source, rsize_t count);
errno_t strncat_s(char* target, rsize_t capacity, const char* source, rsize_t count);
errno_t wcsncat_s(wchar_t* target, rsize_t capacity, const wchar_t* source, rsize_t count);
/// 0 for null.
size_t strnlen_s(const char* text, size_t limit);
size_t wcsnlen_s(const wchar_t* text, size_t limit);
/// `length` includes the terminator. With a null target and no capacity they only measure.
errno_t mbstowcs_s(size_t* length, wchar_t* target, size_t capacity, const char* source,
                   size_t count);
errno_t wcstombs_s(size_t* length, char* target, size_t capacity, const wchar_t* source,
                   size_t count);

/// Decimal numbers. The first two stop at the limits of 32 bits.
int _wtoi(const wchar_t* text);
LONG _wtol(const wchar_t* text);
long long _wtoi64(const wchar_t* text);
double _wtof(const wchar_t* text);

/// fopen and freopen with wide names, or with errno as the result.
FILE* _wfopen(const wchar_t* path, const wchar_t* mode);
FILE* _wfreopen(const wchar_t* path, const wchar_t* mode, FILE* stream);
errno_t fopen_s(FILE** file, const char* path, const char* mode);
errno_t _wfopen_s(FILE** file, const wchar_t* path, const wchar_t* mode);
errno_t freopen_s(FILE** file, const char* path, const char* mode, FILE* stream);
errno_t _wfreopen_s(FILE** file, const wchar_t* path, const wchar_t* mode, FILE* stream);
/// Flushes every stream, and closes none. Returns 0, or EOF.
int _fcloseall(void);

NDCM_END_C

#ifdef __cplusplus
// The forms that take the capacity from an array.
#define NDCM_FOR_ARRAYS(copy, copy_some, Char)                                                     \
    template <size_t N>                                                                            \
    errno_t copy(Char(&target)[N], const Char* source)                                             \
    {                                                                                              \
        return copy(target, N, source);                                                            \
    }                                                                                              \
    template <size_t N>                                                                            \
    errno_t copy_some(Char(&target)[N], const Char* source, rsize_t count)                         \
    {                                                                                              \
        return copy_some(target, N, source, count);                                                \
    }
NDCM_FOR_ARRAYS(strcpy_s, strncpy_s, char)
NDCM_FOR_ARRAYS(strcat_s, strncat_s, char)
NDCM_FOR_ARRAYS(wcscpy_s, wcsncpy_s, wchar_t)
NDCM_FOR_ARRAYS(wcscat_s, wcsncat_s, wchar_t)
#undef NDCM_FOR_ARRAYS

template <size_t N>
errno_t mbstowcs_s(size_t* length, wchar_t (&target)[N], const char* source, size_t count)
{
    return mbstowcs_s(length, target, N, source, count);
}

template <size_t N>
errno_t wcstombs_s(size_t* length, char (&target)[N], const wchar_t* source, size_t count)
{
    return wcstombs_s(length, target, N, source, count);
}
#endif
