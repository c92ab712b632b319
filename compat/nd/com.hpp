// COM's identity and reference counts, and its rule that no exception crosses.
#pragma once

#include <ndspi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <new>

namespace ndcm::compat::nd {

/// Thrown within a method, and returned by it.
struct Failed {
    HRESULT status;
};

inline void require(bool holds, HRESULT status = ND_INVALID_PARAMETER)
{
    if (!holds) throw Failed{status};
}

inline void check(HRESULT status)
{
    require(SUCCEEDED(status), status);
}

/// The body of a method. One that returns nothing has succeeded.
HRESULT guarded(const auto& body) noexcept
{
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return ND_SUCCESS;
        } else {
            return body();
        }
    } catch (const Failed& failed) {
        return failed.status;
    } catch (const std::bad_alloc&) {
        return ND_NO_MEMORY;
    }
}

/// `status`, with `to` in the place of `from`.
template <HRESULT from, HRESULT to>
HRESULT map_status(HRESULT status)
{
    return status == from ? to : status;
}

struct Releaser {
    void operator()(IUnknown* object) const { object->Release(); }
};

/// One reference.
template <class T>
using Ref = std::unique_ptr<T, Releaser>;

template <class T>
Ref<T> retain(T& object)
{
    object.AddRef();
    return Ref<T>{&object};
}

template <class T, class... Args>
Ref<T> make(Args&&... args)
{
    return Ref<T>{new T{std::forward<Args>(args)...}};
}

/// IUnknown for `Self`, which lists its interfaces in `static constexpr std::array iids`. They form
/// one chain, so one pointer serves them all.
template <class Self, class Interface>
class Com : public Interface {
public:
    Com(const Com&) = delete; // NOLINT(bugprone-crtp-constructor-accessibility)
    Com& operator=(const Com&) = delete;

    HRESULT QueryInterface(REFIID iid, LPVOID* object) final
    {
        if (object == nullptr) return E_POINTER;
        *object = nullptr;
        if (!answers(iid) && iid != own_iid()) return E_NOINTERFACE;
        *object = static_cast<Interface*>(retain(*this).release());
        return S_OK;
    }

    ULONG AddRef() final { return references_.fetch_add(1, std::memory_order_relaxed) + 1; }

    ULONG Release() final
    {
        const ULONG left = references_.fetch_sub(1, std::memory_order_acq_rel) - 1;
        if (left == 0) delete static_cast<Self*>(this);
        return left;
    }

    [[nodiscard]] static bool answers(REFIID iid)
    {
        return iid == IID_IUnknown || std::ranges::count(Self::iids, iid) != 0;
    }

    /// The object of ours behind `unknown`. Throws `status` for null, and for any other object.
    [[nodiscard]] static Ref<Self> from(IUnknown* unknown, HRESULT status)
    {
        void* object = nullptr;
        require(unknown != nullptr && unknown->QueryInterface(own_iid(), &object) == S_OK, status);
        return Ref<Self>{static_cast<Self*>(static_cast<Interface*>(object))};
    }

protected:
    Com() = default; // NOLINT(bugprone-crtp-constructor-accessibility): a class may come between.
    ~Com() = default;

private:
    /// An IID that only this class answers: it is made from an address of its own.
    static GUID own_iid()
    {
        static char here = 0;
        return std::bit_cast<GUID>(
            std::array<std::uint64_t, 2>{0x6e64'636d, std::bit_cast<std::uint64_t>(&here)});
    }

    std::atomic<ULONG> references_ = 1;
};

/// The body of a method that gives out a new `T`, which `create()` returns.
template <class T, class Pointer>
HRESULT give(REFIID iid, Pointer** out, const auto& create) noexcept
{
    return guarded([&] {
        require(out != nullptr);
        *out = nullptr;
        require(T::answers(iid), E_NOINTERFACE);
        *out = create().release();
    });
}

/// ND's rule for sizes: `*size` comes in as the room at `buffer`, and goes out as `needed`.
template <class Size>
void require_room(const void* buffer, Size* size, std::size_t needed)
{
    require(size != nullptr);
    const bool fits = buffer != nullptr && *size >= needed;
    *size = static_cast<Size>(needed);
    require(fits, ND_BUFFER_OVERFLOW);
}

} // namespace ndcm::compat::nd
