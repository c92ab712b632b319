// Windows' scalar types at their Windows widths, and the structures that many subjects share.
#pragma once

#include "compiler.h"

#include <limits.h>

#define VOID void
#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif

typedef void *PVOID, *LPVOID, *HANDLE, **PHANDLE, **LPHANDLE;
typedef const void* LPCVOID;

typedef signed char INT8;
typedef unsigned char UINT8, *PUINT8, UCHAR, *PUCHAR, BYTE, *PBYTE, *LPBYTE, BOOLEAN, *PBOOLEAN;
typedef short INT16, SHORT, *PSHORT;
typedef unsigned short UINT16, *PUINT16, USHORT, *PUSHORT, WORD, *PWORD, *LPWORD;
// Linux's long has 64 bits, so these are ints.
typedef int INT32, LONG32, INT, *PINT, *LPINT, LONG, *PLONG, *LPLONG, BOOL, *PBOOL, *LPBOOL;
typedef int HRESULT, NTSTATUS;
typedef unsigned UINT32, *PUINT32, ULONG32, DWORD32, UINT, *PUINT, ULONG, *PULONG, DWORD, *PDWORD,
    *LPDWORD;
typedef long long LONGLONG, *PLONGLONG, LONG64, *PLONG64;
typedef unsigned long long ULONGLONG, *PULONGLONG, ULONG64, *PULONG64, DWORD64, DWORDLONG;
typedef int64_t INT64, *PINT64;
typedef uint64_t UINT64, *PUINT64;
typedef intptr_t INT_PTR, LONG_PTR, SSIZE_T;
typedef uintptr_t UINT_PTR, ULONG_PTR, *PULONG_PTR, DWORD_PTR, *PDWORD_PTR, KAFFINITY, *PKAFFINITY;
typedef size_t SIZE_T, *PSIZE_T;
typedef float FLOAT;
typedef double DOUBLE;

typedef char CHAR, *PCHAR, *PSTR, *LPSTR;
typedef const char *PCSTR, *LPCSTR;
typedef wchar_t WCHAR, *PWCHAR, *PWSTR, *LPWSTR;
typedef const wchar_t *PCWSTR, *LPCWSTR;
#ifdef UNICODE
typedef WCHAR TCHAR;
#else
typedef CHAR TCHAR;
#endif
typedef TCHAR *PTCHAR, *PTSTR, *LPTSTR;
typedef const TCHAR *PCTSTR, *LPCTSTR;

/// Declares a pointer type that converts to no other handle type.
#define DECLARE_HANDLE(name) typedef struct name##__* name

typedef union _LARGE_INTEGER {
    __extension__ struct {
        DWORD LowPart;
        LONG HighPart;
    };
    struct {
        DWORD LowPart;
        LONG HighPart;
    } u;
    LONGLONG QuadPart;
} LARGE_INTEGER, *PLARGE_INTEGER;

typedef union _ULARGE_INTEGER {
    __extension__ struct {
        DWORD LowPart;
        DWORD HighPart;
    };
    struct {
        DWORD LowPart;
        DWORD HighPart;
    } u;
    ULONGLONG QuadPart;
} ULARGE_INTEGER, *PULARGE_INTEGER;

typedef struct _LUID {
    DWORD LowPart;
    LONG HighPart;
} LUID, *PLUID;

typedef struct _GROUP_AFFINITY {
    KAFFINITY Mask;
    USHORT Group;
    USHORT Reserved[3];
} GROUP_AFFINITY, *PGROUP_AFFINITY;

/// Accepted and ignored: a handle never leaves its process.
typedef struct _SECURITY_ATTRIBUTES {
    DWORD nLength;
    LPVOID lpSecurityDescriptor;
    BOOL bInheritHandle;
} SECURITY_ATTRIBUTES, *PSECURITY_ATTRIBUTES, *LPSECURITY_ATTRIBUTES;

/// A routine that would run as an APC. There are none, so only null converts to this.
typedef struct NdcmNoApc* NDCM_NO_APC;

#define MAX_PATH 260
#define ANYSIZE_ARRAY 1
#define INFINITE 0xFFFFFFFFU
#define MAXBYTE 0xFF
#define MAXWORD 0xFFFF
#define MAXUSHORT 0xFFFF
#define MAXDWORD 0xFFFFFFFFU
#define MAXULONG 0xFFFFFFFFU
#define MAXUINT32 0xFFFFFFFFU
#define MAXLONG 0x7FFFFFFF
#define MAXLONGLONG LLONG_MAX
#define MAXUINT64 UINT64_MAX
#define MAXSIZE_T SIZE_MAX

#define LOBYTE(value) ((BYTE)(ULONG_PTR)(value))
#define HIBYTE(value) ((BYTE)((ULONG_PTR)(value) >> 8))
#define LOWORD(value) ((WORD)(ULONG_PTR)(value))
#define HIWORD(value) ((WORD)((ULONG_PTR)(value) >> 16))
#define MAKEWORD(low, high) ((WORD)(LOBYTE(low) | LOBYTE(high) << 8))
#define MAKELONG(low, high) ((LONG)(LOWORD(low) | (DWORD)LOWORD(high) << 16))
#define MAKELANGID(language, variant) ((WORD)((variant) << 10 | (language)))
#define PtrToUlong(pointer) ((ULONG)(ULONG_PTR)(pointer))
#define ULongToPtr(value) ((void*)(ULONG_PTR)(ULONG)(value))
#define HandleToULong(handle) PtrToUlong(handle)
#define ULongToHandle(value) ULongToPtr(value)
