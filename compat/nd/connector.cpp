#include <compat/nd/connector.hpp>

#include <compat/nd/address.hpp>

namespace ndcm::compat::nd {
namespace {

/// More than any message carries, so that the device refuses what is too long.
constexpr ULONG data_room = 256;

/// A structure, and its private data.
template <class Header>
struct WithData {
    WithData(const Header& fields, const VOID* bytes, ULONG size) : header{fields}
    {
        require(bytes != nullptr || size == 0, ND_ACCESS_VIOLATION);
        header.private_data_length = std::min(size, data_room);
        header.private_data_offset = sizeof header;
        std::copy_n(static_cast<const std::byte*>(bytes), header.private_data_length, data.begin());
    }

    Header header;
    std::array<std::byte, data_room> data{};
};

HRESULT bind_to(const Handle& handle, ULONG code, const sockaddr* address, ULONG size)
{
    return guarded([&] {
        return handle.session()->call(
            code, ndcm_nd_bind{NDCM_ND_VERSION, 0, handle.value(), address_from(address, size)});
    });
}

HRESULT get_address(const Handle& handle, ULONG code, sockaddr* address, ULONG* size)
{
    return guarded([&] { give_address(handle.ask<ndcm_sockaddr>(code), address, size); });
}

constexpr auto as_not_connected = map_status<ND_INVALID_DEVICE_STATE, ND_CONNECTION_INVALID>;

} // namespace

Connector::Connector(const Handle& adapter, std::shared_ptr<OverlappedFile> file,
                     StatusMaps status_maps)
    : Overlapped{std::move(file),
                 [&] { return adapter.create(NDCM_ND_CONNECTOR_CREATE, NDCM_ND_CONNECTOR_FREE); }},
      status_maps_{status_maps}
{}

HRESULT Connector::start_with(const QueuePair& qp, ULONG code, const auto& in,
                              OVERLAPPED* overlapped, win32::DeviceFile::Translate translate)
{
    // The request may end, and its handler release the connector, before the call returns.
    const auto self = retain(*this);
    const std::lock_guard held{mutex_};
    const HRESULT status = start(code, in, overlapped, translate);
    if (status == ND_PENDING) qp_ = qp.handle();
    return status;
}

HRESULT Connector::Bind(const sockaddr* address, ULONG size)
{
    return bind_to(handle_, NDCM_ND_CONNECTOR_BIND, address, size);
}

HRESULT Connector::Connect(IUnknown* queue_pair, const sockaddr* destination,
                           ULONG destination_size, ULONG inbound, ULONG outbound, const VOID* data,
                           ULONG size, OVERLAPPED* overlapped)
{
    return guarded([&] {
        const auto qp = QueuePair::from(queue_pair, ND_INVALID_PARAMETER_1);
        const ndcm_nd_connect in{.version = NDCM_ND_VERSION,
                                 .read_limits = {inbound, outbound},
                                 .connector = handle_.value(),
                                 .qp = qp->handle()->value(),
                                 .destination = address_from(destination, destination_size)};
        return start_with(*qp, NDCM_ND_CONNECTOR_CONNECT, WithData{in, data, size}, overlapped,
                          status_maps_.of_connect);
    });
}

HRESULT Connector::CompleteConnect(OVERLAPPED* overlapped)
{
    return start(NDCM_ND_CONNECTOR_COMPLETE_CONNECT, handle_.named(), overlapped);
}

HRESULT Connector::Accept(IUnknown* queue_pair, ULONG inbound, ULONG outbound, const VOID* data,
                          ULONG size, OVERLAPPED* overlapped)
{
    return guarded([&] {
        const auto qp = QueuePair::from(queue_pair, ND_INVALID_PARAMETER_1);
        const ndcm_nd_accept in{.version = NDCM_ND_VERSION,
                                .read_limits = {inbound, outbound},
                                .connector = handle_.value(),
                                .qp = qp->handle()->value()};
        return start_with(*qp, NDCM_ND_CONNECTOR_ACCEPT, WithData{in, data, size}, overlapped,
                          nullptr);
    });
}

HRESULT Connector::Reject(const VOID* data, ULONG size)
{
    const ndcm_nd_reject in{.version = NDCM_ND_VERSION, .connector = handle_.value()};
    return guarded(
        [&] { return session().call(NDCM_ND_CONNECTOR_REJECT, WithData{in, data, size}); });
}

HRESULT Connector::GetReadLimits(ULONG* inbound, ULONG* outbound)
{
    return as_not_connected(guarded([&] {
        const auto limits = handle_.ask<ndcm_nd_read_limits>(NDCM_ND_CONNECTOR_GET_READ_LIMITS);
        if (inbound != nullptr) *inbound = limits.inbound;
        if (outbound != nullptr) *outbound = limits.outbound;
    }));
}

HRESULT Connector::GetPrivateData(VOID* data, ULONG* size)
{
    return as_not_connected(guarded([&] {
        require(size != nullptr);
        std::array<std::byte, data_room> all{};
        ULONG length = 0;
        check(session().call(NDCM_ND_CONNECTOR_GET_PRIVATE_DATA, handle_.named(), all, &length));

        // Unlike the other methods, this one fills a short buffer.
        const ULONG copied = data == nullptr ? 0 : std::min(*size, length);
        std::copy_n(all.begin(), copied, static_cast<std::byte*>(data));
        *size = length;
        return copied == length ? ND_SUCCESS : ND_BUFFER_OVERFLOW;
    }));
}

HRESULT Connector::GetLocalAddress(sockaddr* address, ULONG* size)
{
    return map_status<STATUS_ADDRESS_NOT_ASSOCIATED, ND_CONNECTION_INVALID>(
        get_address(handle_, NDCM_ND_CONNECTOR_GET_ADDRESS, address, size));
}

HRESULT Connector::GetPeerAddress(sockaddr* address, ULONG* size)
{
    return get_address(handle_, NDCM_ND_CONNECTOR_GET_PEER_ADDRESS, address, size);
}

HRESULT Connector::NotifyDisconnect(OVERLAPPED* overlapped)
{
    return start(NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT, handle_.named(), overlapped,
                 status_maps_.of_notify_disconnect);
}

HRESULT Connector::Disconnect(OVERLAPPED* overlapped)
{
    return start(NDCM_ND_CONNECTOR_DISCONNECT, handle_.named(), overlapped);
}

Listener::Listener(const Handle& adapter, std::shared_ptr<OverlappedFile> file)
    : Overlapped{std::move(file),
                 [&] { return adapter.create(NDCM_ND_LISTENER_CREATE, NDCM_ND_LISTENER_FREE); }}
{}

HRESULT Listener::Bind(const sockaddr* address, ULONG size)
{
    return bind_to(handle_, NDCM_ND_LISTENER_BIND, address, size);
}

HRESULT Listener::Listen(ULONG backlog)
{
    return session().call(NDCM_ND_LISTENER_LISTEN,
                          ndcm_nd_listen{NDCM_ND_VERSION, backlog, handle_.value()});
}

HRESULT Listener::GetLocalAddress(sockaddr* address, ULONG* size)
{
    return get_address(handle_, NDCM_ND_LISTENER_GET_ADDRESS, address, size);
}

HRESULT Listener::GetConnectionRequest(IUnknown* connector, OVERLAPPED* overlapped)
{
    return guarded([&] {
        const ndcm_nd_get_request in{
            NDCM_ND_VERSION, 0, handle_.value(),
            Connector::from(connector, ND_INVALID_PARAMETER_1)->handle().value()};
        return start(NDCM_ND_LISTENER_GET_CONNECTION_REQUEST, in, overlapped);
    });
}

} // namespace ndcm::compat::nd
