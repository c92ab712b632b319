// IUnknown, and the macros that declare and implement interfaces. There is no COM runtime.
#pragma once

#include "errors.h"
#include "guid.h"

#define STDMETHODCALLTYPE
#define STDAPICALLTYPE
#define STDAPI extern "C" HRESULT
#define STDAPI_(type) extern "C" type
#define STDMETHOD(name) virtual HRESULT name
#define STDMETHOD_(type, name) virtual type name
#define STDMETHODIMP HRESULT
#define STDMETHODIMP_(type) type
#define IFACEMETHOD(name) STDMETHOD(name)
#define IFACEMETHOD_(type, name) STDMETHOD_(type, name)
#define IFACEMETHODIMP STDMETHODIMP
#define IFACEMETHODIMP_(type) STDMETHODIMP_(type)
#define DECLARE_INTERFACE(name) struct name
#define DECLARE_INTERFACE_(name, base) struct name : public base
#define PURE = 0
#define THIS void
#define THIS_

DEFINE_GUID(IID_IUnknown, 0x00000000, 0x0000, 0x0000, 0xC0, 0, 0, 0, 0, 0, 0, 0x46);

/// The base of every interface. It has no virtual destructor: the last Release ends the object.
struct IUnknown {
    /// Gives another interface of this object with a reference added, or E_NOINTERFACE.
    virtual HRESULT QueryInterface(REFIID riid, LPVOID* ppvObj) = 0;
    /// These return the new count of references.
    virtual ULONG AddRef() = 0;
    virtual ULONG Release() = 0;
};

typedef IUnknown* LPUNKNOWN;

DEFINE_GUID(IID_IClassFactory, 0x00000001, 0x0000, 0x0000, 0xC0, 0, 0, 0, 0, 0, 0, 0x46);

#define CLASS_E_NOAGGREGATION ((HRESULT)0x80040110)

/// Makes the provider of NetworkDirect version 1.
struct IClassFactory : IUnknown {
    /// `pUnkOuter` must be null.
    virtual HRESULT CreateInstance(IUnknown* pUnkOuter, REFIID riid, VOID** ppvObject) = 0;
    virtual HRESULT LockServer(BOOL fLock) = 0;
};

/// Gives IID_IND2Provider, or IID_IClassFactory for IID_INDProvider. The class is ignored.
STDAPI DllGetClassObject(REFCLSID rclsid, REFIID riid, LPVOID* ppv);
/// S_OK if nothing of the provider is in use, else S_FALSE.
STDAPI DllCanUnloadNow();
