#include <compat/nd/class_object.hpp>

#include <compat/nd/adapter.hpp>
#include <compat/nd/address.hpp>
#include <compat/nd/provider.hpp>

namespace ndcm::compat::nd {
namespace {

class Provider final : public Com<Provider, IND2Provider> {
public:
    static constexpr std::array iids{IID_IND2Provider};

    Provider() : session_{Session::get()} {}

    HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) override
    {
        return guarded([&] { give_list(local_addresses(*Session::get()), list, size); });
    }

    HRESULT ResolveAddress(const sockaddr* address, ULONG size, UINT64* id) override
    {
        return guarded([&] {
            require(id != nullptr);
            *id = adapter_id(*Session::get(), address_from(address, size));
        });
    }

    HRESULT OpenAdapter(REFIID iid, UINT64 id, VOID** out) override
    {
        return give<Adapter>(iid, out,
                             [&] { return make<Adapter>(Session::get(), id, retain(*this)); });
    }

private:
    std::shared_ptr<Session> session_; // Keeps the session open. A child of fork() gets a new one.
};

class ProviderV1 final : public Com<ProviderV1, INDProvider> {
public:
    static constexpr std::array iids{IID_INDProvider};

    ProviderV1() : session_{Session::get()} {}

    HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* list, SIZE_T* size) override
    {
        return guarded([&] { give_list(local_addresses(*Session::get()), list, size); });
    }

    HRESULT OpenAdapter(const sockaddr* address, SIZE_T size, INDAdapter** out) override
    {
        return guarded([&] {
            return open_adapter(Session::get(), IID_INDAdapter, address, size,
                                reinterpret_cast<VOID**>(out));
        });
    }

private:
    std::shared_ptr<Session> session_; // Keeps the session open. A child of fork() gets a new one.
};

class Factory final : public Com<Factory, IClassFactory> {
public:
    static constexpr std::array iids{IID_IClassFactory};

    Factory() = default;

    HRESULT CreateInstance(IUnknown* outer, REFIID iid, VOID** out) override
    {
        if (outer != nullptr) {
            if (out != nullptr) *out = nullptr;
            return CLASS_E_NOAGGREGATION;
        }
        if (iid == IID_IND2Provider) return give<Provider>(iid, out, make<Provider>);
        return give<ProviderV1>(iid, out, make<ProviderV1>);
    }

    /// The provider is part of the program, and so is always loaded.
    HRESULT LockServer(BOOL /*lock*/) override { return S_OK; }
};

} // namespace

HRESULT get_class_object(REFCLSID /*class_id*/, REFIID iid, VOID** out)
{
    if (iid == IID_IClassFactory) return give<Factory>(iid, out, make<Factory>);
    return give<Provider>(iid, out, make<Provider>);
}

HRESULT can_unload_now()
{
    return Session::is_open() ? S_FALSE : S_OK;
}

} // namespace ndcm::compat::nd
