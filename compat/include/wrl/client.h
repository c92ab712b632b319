// ComPtr, which holds one reference to a COM object.
#pragma once

#include "../unknwn.h"

#include <type_traits>
#include <utility>

namespace Microsoft::WRL {

/// A copy adds a reference. There is no As(), which needs __uuidof: ND's interfaces have none.
template <class T>
class ComPtr {
    template <class U>
    using IfConverts = std::enable_if_t<std::is_convertible_v<U*, T*>>;

public:
    using InterfaceType = T;

    /// What `&` gives. As the address of the raw pointer, it releases the object first.
    struct Address {
        operator T**() const { return owner->ReleaseAndGetAddressOf(); }
        operator void**() const
        {
            return reinterpret_cast<void**>(owner->ReleaseAndGetAddressOf());
        }
        operator ComPtr*() const { return owner; }
        T* operator*() const { return owner->Get(); }

        ComPtr* owner;
    };

    ComPtr() = default;

    /// Adds a reference. To take one over, use Attach().
    ComPtr(T* object) noexcept : ptr_{object}
    {
        if (ptr_) ptr_->AddRef();
    }

    ComPtr(const ComPtr& other) noexcept : ComPtr{other.Get()} {}
    ComPtr(ComPtr&& other) noexcept : ptr_{other.Detach()} {}

    template <class U, class = IfConverts<U>>
    ComPtr(ComPtr<U> other) noexcept : ptr_{other.Detach()}
    {}

    ComPtr& operator=(ComPtr other) noexcept
    {
        Swap(other);
        return *this;
    }

    ~ComPtr() { Reset(); }

    T* Get() const noexcept { return ptr_; }
    T* operator->() const noexcept { return ptr_; }

    /// Converts as a bool does, but to no number.
    using Truth = T* ComPtr::*;
    operator Truth() const noexcept { return ptr_ ? &ComPtr::ptr_ : nullptr; }

    Address operator&() noexcept { return {this}; } // NOLINT(google-runtime-operator)
    T** GetAddressOf() noexcept { return &ptr_; }
    T* const* GetAddressOf() const noexcept { return &ptr_; }

    T** ReleaseAndGetAddressOf() noexcept
    {
        Reset();
        return &ptr_;
    }

    /// Returns what the object's Release does, or 0.
    ULONG Reset() noexcept { return ptr_ ? Detach()->Release() : 0; }

    /// These two take over a reference, and give it up.
    void Attach(T* object) noexcept
    {
        if (T* const earlier = std::exchange(ptr_, object)) earlier->Release();
    }

    T* Detach() noexcept { return std::exchange(ptr_, nullptr); }

    void Swap(ComPtr& other) noexcept { std::swap(ptr_, other.ptr_); }
    void Swap(ComPtr&& other) noexcept { Swap(other); }

    /// Stores another reference.
    template <class U, class = std::enable_if_t<std::is_convertible_v<T*, U*>>>
    HRESULT CopyTo(U** out) const noexcept
    {
        *out = ComPtr{*this}.Detach();
        return S_OK;
    }

    HRESULT CopyTo(T** out) const noexcept
    {
        return CopyTo<T>(out);
    } // For `&other`, which converts.

    /// These two are QueryInterface.
    HRESULT CopyTo(REFIID iid, void** out) const noexcept { return ptr_->QueryInterface(iid, out); }

    HRESULT AsIID(REFIID iid, ComPtr<IUnknown>* out) const noexcept
    {
        return CopyTo(iid, reinterpret_cast<void**>(out->ReleaseAndGetAddressOf()));
    }

protected:
    T* ptr_ = nullptr;
};

template <class T, class U>
bool operator==(const ComPtr<T>& a, const ComPtr<U>& b) noexcept
{
    return a.Get() == b.Get();
}

template <class T, class U>
bool operator!=(const ComPtr<T>& a, const ComPtr<U>& b) noexcept
{
    return a.Get() != b.Get();
}

template <class T, class U>
bool operator<(const ComPtr<T>& a, const ComPtr<U>& b) noexcept
{
    return a.Get() < b.Get();
}

} // namespace Microsoft::WRL
