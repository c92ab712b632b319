// Loading the provider's library, and the calls with which clients check its path.
#pragma once

#include "device.h"

#define LOAD_WITH_ALTERED_SEARCH_PATH 0x8
#define LOAD_LIBRARY_SEARCH_SYSTEM32 0x800
#define INVALID_FILE_ATTRIBUTES 0xFFFFFFFFU

DECLARE_HANDLE(HINSTANCE);
typedef HINSTANCE HMODULE;

/// Cast it to the function's own type. Compilers allow that for this one type without a warning.
typedef void (*FARPROC)(void);

/// What tells one file from another. Windows has more members.
typedef struct _BY_HANDLE_FILE_INFORMATION {
    DWORD dwFileAttributes;
    DWORD dwVolumeSerialNumber;
    DWORD nFileIndexHigh;
    DWORD nFileIndexLow;
} BY_HANDLE_FILE_INFORMATION, *PBY_HANDLE_FILE_INFORMATION, *LPBY_HANDLE_FILE_INFORMATION;

NDCM_BEGIN_C

/// Gives the provider, for the path that WSCGetProviderPath names. Any other library is
/// ERROR_MOD_NOT_FOUND. The flags are ignored.
HMODULE LoadLibraryA(LPCSTR path);
HMODULE LoadLibraryW(LPCWSTR path);
HMODULE LoadLibraryExA(LPCSTR path, HANDLE file, DWORD flags);
HMODULE LoadLibraryExW(LPCWSTR path, HANDLE file, DWORD flags);
/// Finds DllGetClassObject and DllCanUnloadNow. Any other name or ordinal is ERROR_PROC_NOT_FOUND.
FARPROC GetProcAddress(HMODULE module, LPCSTR name);
/// The provider is part of the program, and stays.
BOOL FreeLibrary(HMODULE module);

/// Replaces each %NAME% that is set. Returns the characters needed, the terminator among them, and
/// writes only if they fit.
DWORD ExpandEnvironmentStringsA(LPCSTR text, LPSTR target, DWORD capacity);
DWORD ExpandEnvironmentStringsW(LPCWSTR text, LPWSTR target, DWORD capacity);

/// FILE_ATTRIBUTE_DIRECTORY or FILE_ATTRIBUTE_NORMAL for a Linux path, or INVALID_FILE_ATTRIBUTES.
DWORD GetFileAttributesA(LPCSTR path);
DWORD GetFileAttributesW(LPCWSTR path);
/// For an ordinary file, as it was when CreateFile opened it.
BOOL GetFileInformationByHandle(HANDLE file, LPBY_HANDLE_FILE_INFORMATION info);

NDCM_END_C

#define LoadLibrary NDCM_A_OR_W(LoadLibrary)
#define LoadLibraryEx NDCM_A_OR_W(LoadLibraryEx)
#define ExpandEnvironmentStrings NDCM_A_OR_W(ExpandEnvironmentStrings)
#define GetFileAttributes NDCM_A_OR_W(GetFileAttributes)
