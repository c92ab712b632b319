// The connector and the listener.
#pragma once

#include <compat/nd/queue_pair.hpp>

namespace ndcm::compat::nd {

/// Where version 1 has other statuses than version 2.
struct StatusMaps {
    win32::DeviceFile::Translate of_connect = nullptr;
    win32::DeviceFile::Translate of_notify_disconnect =
        map_status<ND_INVALID_DEVICE_STATE, ND_CONNECTION_INVALID>;
};

class Connector final : public Overlapped<Connector, IND2Connector> {
public:
    static constexpr std::array iids{IID_IND2Connector, IID_IND2Overlapped};
    static constexpr ULONG cancel_code = NDCM_ND_CONNECTOR_CANCEL_IO;

    Connector(const Handle& adapter, std::shared_ptr<OverlappedFile> file,
              StatusMaps status_maps = {});
    /// Ends its requests before it lets go of the QP, so that they end as cancelled.
    ~Connector() { CancelOverlappedRequests(); }

    HRESULT Bind(const sockaddr* address, ULONG size) override;
    HRESULT Connect(IUnknown* queue_pair, const sockaddr* destination, ULONG destination_size,
                    ULONG inbound, ULONG outbound, const VOID* data, ULONG size,
                    OVERLAPPED* overlapped) override;
    HRESULT CompleteConnect(OVERLAPPED* overlapped) override;
    HRESULT Accept(IUnknown* queue_pair, ULONG inbound, ULONG outbound, const VOID* data,
                   ULONG size, OVERLAPPED* overlapped) override;
    HRESULT Reject(const VOID* data, ULONG size) override;
    HRESULT GetReadLimits(ULONG* inbound, ULONG* outbound) override;
    HRESULT GetPrivateData(VOID* data, ULONG* size) override;
    HRESULT GetLocalAddress(sockaddr* address, ULONG* size) override;
    HRESULT GetPeerAddress(sockaddr* address, ULONG* size) override;
    HRESULT NotifyDisconnect(OVERLAPPED* overlapped) override;
    HRESULT Disconnect(OVERLAPPED* overlapped) override;

private:
    HRESULT start_with(const QueuePair& qp, ULONG code, const auto& in, OVERLAPPED* overlapped,
                       win32::DeviceFile::Translate translate);

    StatusMaps status_maps_;
    win32::ProviderMutex mutex_;
    std::shared_ptr<const Handle> qp_;
};

class Listener final : public Overlapped<Listener, IND2Listener> {
public:
    static constexpr std::array iids{IID_IND2Listener, IID_IND2Overlapped};
    static constexpr ULONG cancel_code = NDCM_ND_LISTENER_CANCEL_IO;

    Listener(const Handle& adapter, std::shared_ptr<OverlappedFile> file);

    HRESULT Bind(const sockaddr* address, ULONG size) override;
    HRESULT Listen(ULONG backlog) override;
    HRESULT GetLocalAddress(sockaddr* address, ULONG* size) override;
    HRESULT GetConnectionRequest(IUnknown* connector, OVERLAPPED* overlapped) override;
};

} // namespace ndcm::compat::nd
