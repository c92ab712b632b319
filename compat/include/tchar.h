// Names that mean the wide function or, when _MBCS is defined, the narrow one.
#pragma once

#include "ndcm_win32/format.h"
#include "sal.h"

#include <ctype.h>
#include <wctype.h>

typedef TCHAR _TCHAR;

#define _T(text) TEXT(text)
#define _TEXT(text) TEXT(text)

#ifdef _UNICODE
#define NDCM_WIDE_OR_NARROW(wide, narrow) wide
#else
#define NDCM_WIDE_OR_NARROW(wide, narrow) narrow
#endif

#define _tmain NDCM_WIDE_OR_NARROW(wmain, main)
#define _tprintf NDCM_WIDE_OR_NARROW(ndcm_wprintf, ndcm_printf)
#define _tprintf_s NDCM_WIDE_OR_NARROW(ndcm_wprintf, ndcm_printf)
#define _vtprintf NDCM_WIDE_OR_NARROW(ndcm_vwprintf, ndcm_vprintf)
#define _ftprintf NDCM_WIDE_OR_NARROW(ndcm_fwprintf, ndcm_fprintf)
#define _ftprintf_s NDCM_WIDE_OR_NARROW(ndcm_fwprintf, ndcm_fprintf)
#define _vftprintf NDCM_WIDE_OR_NARROW(ndcm_vfwprintf, ndcm_vfprintf)
#define _stprintf_s NDCM_WIDE_OR_NARROW(swprintf_s, sprintf_s)
#define _vstprintf_s NDCM_WIDE_OR_NARROW(vswprintf_s, vsprintf_s)
#define _sntprintf NDCM_WIDE_OR_NARROW(_snwprintf, _snprintf)
#define _sntprintf_s NDCM_WIDE_OR_NARROW(_snwprintf_s, _snprintf_s)
#define _vsntprintf NDCM_WIDE_OR_NARROW(_vsnwprintf, _vsnprintf)
#define _vsntprintf_s NDCM_WIDE_OR_NARROW(_vsnwprintf_s, _vsnprintf_s)
#define _putts NDCM_WIDE_OR_NARROW(_putws, puts)
#define _fputts NDCM_WIDE_OR_NARROW(ndcm_fputws, fputs)
#define _tcslen NDCM_WIDE_OR_NARROW(wcslen, strlen)
#define _tcsnlen NDCM_WIDE_OR_NARROW(wcsnlen, strnlen)
#define _tcscmp NDCM_WIDE_OR_NARROW(wcscmp, strcmp)
#define _tcsncmp NDCM_WIDE_OR_NARROW(wcsncmp, strncmp)
#define _tcsicmp NDCM_WIDE_OR_NARROW(_wcsicmp, _stricmp)
#define _tcsnicmp NDCM_WIDE_OR_NARROW(_wcsnicmp, _strnicmp)
#define _tcschr NDCM_WIDE_OR_NARROW(wcschr, strchr)
#define _tcsrchr NDCM_WIDE_OR_NARROW(wcsrchr, strrchr)
#define _tcsstr NDCM_WIDE_OR_NARROW(wcsstr, strstr)
#define _tcsdup NDCM_WIDE_OR_NARROW(_wcsdup, _strdup)
#define _tcscpy NDCM_WIDE_OR_NARROW(wcscpy, strcpy)
#define _tcsncpy NDCM_WIDE_OR_NARROW(wcsncpy, strncpy)
#define _tcscat NDCM_WIDE_OR_NARROW(wcscat, strcat)
#define _tcscpy_s NDCM_WIDE_OR_NARROW(wcscpy_s, strcpy_s)
#define _tcsncpy_s NDCM_WIDE_OR_NARROW(wcsncpy_s, strncpy_s)
#define _tcscat_s NDCM_WIDE_OR_NARROW(wcscat_s, strcat_s)
#define _tcsncat_s NDCM_WIDE_OR_NARROW(wcsncat_s, strncat_s)
#define _tcstok_s NDCM_WIDE_OR_NARROW(wcstok_s, strtok_s)
#define _ttoi NDCM_WIDE_OR_NARROW(_wtoi, atoi)
#define _tstoi NDCM_WIDE_OR_NARROW(_wtoi, atoi)
#define _ttol NDCM_WIDE_OR_NARROW(_wtol, atol)
#define _tstol NDCM_WIDE_OR_NARROW(_wtol, atol)
#define _ttoi64 NDCM_WIDE_OR_NARROW(_wtoi64, _atoi64)
#define _ttof NDCM_WIDE_OR_NARROW(_wtof, atof)
#define _tcstol NDCM_WIDE_OR_NARROW(wcstol, strtol)
#define _tcstoul NDCM_WIDE_OR_NARROW(wcstoul, strtoul)
#define _tcstoi64 NDCM_WIDE_OR_NARROW(_wcstoi64, _strtoi64)
#define _tcstoui64 NDCM_WIDE_OR_NARROW(_wcstoui64, _strtoui64)
#define _tcstod NDCM_WIDE_OR_NARROW(wcstod, strtod)
#define _istdigit NDCM_WIDE_OR_NARROW(iswdigit, isdigit)
#define _istalpha NDCM_WIDE_OR_NARROW(iswalpha, isalpha)
#define _istspace NDCM_WIDE_OR_NARROW(iswspace, isspace)
#define _totlower NDCM_WIDE_OR_NARROW(towlower, tolower)
#define _totupper NDCM_WIDE_OR_NARROW(towupper, toupper)
#define _tfopen NDCM_WIDE_OR_NARROW(_wfopen, fopen)
#define _tfopen_s NDCM_WIDE_OR_NARROW(_wfopen_s, fopen_s)
#define _tfreopen NDCM_WIDE_OR_NARROW(_wfreopen, freopen)
#define _tfreopen_s NDCM_WIDE_OR_NARROW(_wfreopen_s, freopen_s)
