// Converting text, and the messages for statuses and errors.
#pragma once

#include "errors.h"

#include <string.h>
#include <strings.h>
#include <wchar.h>

// Both code pages are UTF-8.
#define CP_ACP 0
#define CP_UTF8 65001
#define MB_PRECOMPOSED 0x1
#define MB_ERR_INVALID_CHARS 0x8
#define WC_ERR_INVALID_CHARS 0x80

#define FORMAT_MESSAGE_MAX_WIDTH_MASK 0xFF
#define FORMAT_MESSAGE_ALLOCATE_BUFFER 0x100
#define FORMAT_MESSAGE_IGNORE_INSERTS 0x200
#define FORMAT_MESSAGE_FROM_HMODULE 0x800
#define FORMAT_MESSAGE_FROM_SYSTEM 0x1000
#define LANG_NEUTRAL 0x0
#define LANG_ENGLISH 0x9
#define SUBLANG_NEUTRAL 0x0
#define SUBLANG_DEFAULT 0x1
#define SUBLANG_ENGLISH_US 0x1

typedef HANDLE HLOCAL;

NDCM_BEGIN_C

/// A `length` of -1 takes the text up to and with its terminator. They return the characters
/// written, or with no capacity those needed; or 0, as for ERROR_INSUFFICIENT_BUFFER. Bytes that
/// are not UTF-8 survive the way there and back, unless the *_ERR_INVALID_CHARS flag refuses them.
int MultiByteToWideChar(UINT code_page, DWORD flags, LPCSTR text, int length, LPWSTR target,
                        int capacity);
int WideCharToMultiByte(UINT code_page, DWORD flags, LPCWSTR text, int length, LPSTR target,
                        int capacity, LPCSTR default_character, LPBOOL used_default);

/// Gives ndcm's English sentence for a status, or for a Win32 error or its HRESULT, and returns its
/// length. It ends in CR LF, unless the flags have a width. With FORMAT_MESSAGE_ALLOCATE_BUFFER,
/// `target` points to a pointer, for LocalFree. An unknown number is ERROR_MR_MID_NOT_FOUND.
/// 259 is taken for ND_PENDING, though it is ERROR_NO_MORE_ITEMS too.
DWORD FormatMessageA(DWORD flags, LPCVOID source, DWORD number, DWORD language, LPSTR target,
                     DWORD capacity, const void* inserts);
DWORD FormatMessageW(DWORD flags, LPCVOID source, DWORD number, DWORD language, LPWSTR target,
                     DWORD capacity, const void* inserts);
/// Returns null.
HLOCAL LocalFree(HLOCAL block);

NDCM_END_C

/// 0 for null.
NDCM_INLINE int lstrlenA(LPCSTR text)
{
    return text ? (int)strlen(text) : 0;
}

NDCM_INLINE int lstrlenW(LPCWSTR text)
{
    return text ? (int)wcslen(text) : 0;
}

#define lstrcmpiA strcasecmp
#define lstrcmpiW wcscasecmp

#define FormatMessage NDCM_A_OR_W(FormatMessage)
#define lstrlen NDCM_A_OR_W(lstrlen)
#define lstrcmpi NDCM_A_OR_W(lstrcmpi)
