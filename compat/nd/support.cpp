// The functions of ndsupport.h.
#include <ndsupport.h>

#include <compat/nd/address.hpp>
#include <compat/nd/provider.hpp>
#include <compat/win32/no_destructor.hpp>

using namespace ndcm::compat;
using namespace ndcm::compat::nd;

namespace {

struct Library {
    void start()
    {
        session = Session::get();
        ++startups;
        was_started = true;
    }

    win32::ProviderMutex mutex;
    std::size_t startups = 0;
    bool was_started = false;
    std::shared_ptr<Session> session;
};

std::shared_ptr<Session> started()
{
    auto& library = win32::no_destructor<Library>();
    const std::lock_guard held{library.mutex};
    // Portable code has its NdStartup under _WIN32, which is never defined.
    if (!library.was_started) library.start();
    require(library.startups != 0, ND_DEVICE_NOT_READY);
    if (library.session->is_inherited()) library.session = Session::get();
    return library.session;
}

bool is_emulated(const Session& session, const ndcm_sockaddr& local)
{
    return session.ask<ndcm_address_info>(NDCM_QUERY_ADDRESS, ndcm_address_query{local}).fabric ==
           NDCM_FABRIC_ROCE;
}

} // namespace

HRESULT NdStartup()
{
    return guarded([] {
        auto& library = win32::no_destructor<Library>();
        const std::lock_guard held{library.mutex};
        library.start();
    });
}

HRESULT NdCleanup()
{
    return guarded([] {
        auto& library = win32::no_destructor<Library>();
        const std::lock_guard held{library.mutex};
        require(library.startups != 0, ND_DEVICE_NOT_READY);
        if (--library.startups == 0) library.session.reset();
    });
}

/// The provider is part of the program, so there is nothing to unload.
VOID NdFlushProviders() {}

HRESULT NdQueryAddressList(DWORD flags, SOCKET_ADDRESS_LIST* list, SIZE_T* size)
{
    return guarded([&] {
        const auto session = started();
        require(size != nullptr);
        // One provider serves both versions, so each address is listed once.
        constexpr DWORD both = ND_QUERY_EXCLUDE_NDv1_ADDRESSES | ND_QUERY_EXCLUDE_NDv2_ADDRESSES;
        std::vector<ndcm_sockaddr> addresses = local_addresses(*session);
        std::erase_if(addresses, [&](const ndcm_sockaddr& local) {
            return (flags & both) == both || ((flags & ND_QUERY_EXCLUDE_EMULATOR_ADDRESSES) != 0 &&
                                              is_emulated(*session, local));
        });
        if (addresses.empty()) {
            *size = 0;
        } else {
            give_list(addresses, list, size);
        }
    });
}

HRESULT NdResolveAddress(const sockaddr* remote, SIZE_T remote_size, sockaddr* local,
                         SIZE_T* local_size)
{
    return map_status<STATUS_NO_SUCH_DEVICE, ND_INVALID_ADDRESS>(
        map_status<ND_HOST_UNREACHABLE, ND_NETWORK_UNREACHABLE>(guarded([&] {
            const auto session = started();
            const ndcm_address_query peer{address_from(remote, remote_size)};
            give_address(session->ask<ndcm_sockaddr>(NDCM_QUERY_ROUTE, peer), local, local_size);
        })));
}

HRESULT NdCheckAddress(const sockaddr* address, SIZE_T size)
{
    return guarded([&] {
        const auto session = started();
        static_cast<void>(
            adapter_id(*session, address_from(address, size, ND_INVALID_PARAMETER_2)));
    });
}

HRESULT NdOpenAdapter(REFIID iid, const sockaddr* address, SIZE_T size, VOID** adapter)
{
    return guarded([&] { return open_adapter(started(), iid, address, size, adapter); });
}

HRESULT NdOpenV1Adapter(const sockaddr* address, SIZE_T size, INDAdapter** adapter)
{
    return guarded([&] {
        return open_adapter(Session::get(), IID_INDAdapter, address, size,
                            reinterpret_cast<VOID**>(adapter));
    });
}
