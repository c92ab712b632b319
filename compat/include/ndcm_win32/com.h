// IUnknown, and the macros that declare and implement interfaces. There is no COM runtime.
#pragma once

#include "errors.h"
#include "guid.h"

#define STDMETHODCALLTYPE
#define STDAPICALLTYPE
#define STDAPI EXTERN_C HRESULT
#define STDAPI_(type) EXTERN_C type
#define STDMETHOD(name) STDMETHOD_(HRESULT, name)
#define STDMETHODIMP HRESULT
#define STDMETHODIMP_(type) type
#define IFACEMETHOD(name) STDMETHOD(name)
#define IFACEMETHOD_(type, name) STDMETHOD_(type, name)
#define IFACEMETHODIMP STDMETHODIMP
#define IFACEMETHODIMP_(type) STDMETHODIMP_(type)

// The two forms have one layout, so C and C++ can use the same object.
#if defined(__cplusplus) && !defined(CINTERFACE)
#define DECLARE_INTERFACE(name) struct name
#define DECLARE_INTERFACE_(name, base) struct name : public base
#define NDCM_INHERIT(base)
#define STDMETHOD_(type, name) virtual type name
#define THIS void
#define THIS_
#define PURE = 0
#else
#define DECLARE_INTERFACE(name)                                                                    \
    typedef struct name##Vtbl name##Vtbl;                                                          \
    typedef struct name {                                                                          \
        const name##Vtbl* lpVtbl;                                                                  \
    } name;                                                                                        \
    struct name##Vtbl
#define DECLARE_INTERFACE_(name, base) DECLARE_INTERFACE(name)
#define NDCM_INHERIT(base) NDCM_TABLE_OF_##base
#define STDMETHOD_(type, name) type(*name)
#define THIS INTERFACE* This
#define THIS_ THIS,
#define PURE
#ifdef COBJMACROS
#include <ndcm_cobjmacros.h> // IUnknown_Release(object), and so on for every method.
#endif
#endif

DEFINE_GUID(IID_IUnknown, 0x00000000, 0x0000, 0x0000, 0xC0, 0, 0, 0, 0, 0, 0, 0x46);

#define INTERFACE IUnknown
/// The base of every interface. It has no virtual destructor: the last Release ends the object.
DECLARE_INTERFACE(IUnknown) {
    /// Gives another interface of this object with a reference added, or E_NOINTERFACE.
    STDMETHOD(QueryInterface)(THIS_ REFIID riid, LPVOID* ppvObj) PURE;
    /// These return the new count of references.
    STDMETHOD_(ULONG, AddRef)(THIS) PURE;
    STDMETHOD_(ULONG, Release)(THIS) PURE;
};
#undef INTERFACE

/// In C, a derived interface's table starts with these.
#define NDCM_TABLE_OF_IUnknown                                                                     \
    HRESULT (*QueryInterface)(THIS_ REFIID, LPVOID*);                                              \
    ULONG (*AddRef)(THIS);                                                                         \
    ULONG (*Release)(THIS);

typedef IUnknown* LPUNKNOWN;

DEFINE_GUID(IID_IClassFactory, 0x00000001, 0x0000, 0x0000, 0xC0, 0, 0, 0, 0, 0, 0, 0x46);

#define CLASS_E_NOAGGREGATION ((HRESULT)0x80040110)

#define INTERFACE IClassFactory
/// Makes a provider.
DECLARE_INTERFACE_(IClassFactory, IUnknown) {
    NDCM_INHERIT(IUnknown)
    /// Gives IID_IND2Provider or IID_INDProvider. `pUnkOuter` must be null.
    STDMETHOD(CreateInstance)(THIS_ IUnknown* pUnkOuter, REFIID riid, VOID** ppvObject) PURE;
    STDMETHOD(LockServer)(THIS_ BOOL fLock) PURE;
};
#undef INTERFACE

/// Gives IID_IND2Provider or IID_IClassFactory. The class is ignored.
STDAPI DllGetClassObject(REFCLSID rclsid, REFIID riid, LPVOID* ppv);
/// S_OK if nothing of the provider is in use, else S_FALSE.
STDAPI DllCanUnloadNow(void);

typedef HRESULT (*LPFNGETCLASSOBJECT)(REFCLSID rclsid, REFIID riid, LPVOID* ppv);
typedef HRESULT (*LPFNCANUNLOADNOW)(void);
