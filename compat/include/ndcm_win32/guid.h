// GUIDs.
#pragma once

#include "types.h"

#include <string.h>

typedef struct _GUID {
    ULONG Data1;
    USHORT Data2;
    USHORT Data3;
    UCHAR Data4[8];
} GUID, *LPGUID, IID, *LPIID, CLSID, *LPCLSID;

typedef const GUID* LPCGUID;

#ifdef __cplusplus
typedef const GUID &REFGUID, &REFIID, &REFCLSID;

/// Defines the constant in every file that sees it, so INITGUID makes no difference.
#define DEFINE_GUID(name, data1, data2, data3, ...)                                                \
    inline constexpr GUID name = {data1, data2, data3, {__VA_ARGS__}}

inline bool operator==(REFGUID a, REFGUID b)
{
    return memcmp(&a, &b, sizeof(GUID)) == 0;
}

inline bool operator!=(REFGUID a, REFGUID b)
{
    return !(a == b);
}

inline BOOL IsEqualGUID(REFGUID a, REFGUID b)
{
    return a == b;
}
#else
typedef const GUID *REFGUID, *REFIID, *REFCLSID;

#define DEFINE_GUID(name, data1, data2, data3, ...)                                                \
    static const GUID name __attribute__((unused)) = {data1, data2, data3, {__VA_ARGS__}}

static inline BOOL IsEqualGUID(REFGUID a, REFGUID b)
{
    return memcmp(a, b, sizeof(GUID)) == 0;
}
#endif

DEFINE_GUID(GUID_NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

#define IID_NULL GUID_NULL
#define CLSID_NULL GUID_NULL
#define InlineIsEqualGUID IsEqualGUID
#define IsEqualIID IsEqualGUID
#define IsEqualCLSID IsEqualGUID
