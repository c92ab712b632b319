// Version 1's connector and listener.
#pragma once

#include <compat/nd/v1/endpoint.hpp>

namespace ndcm::compat::nd::v1 {

/// On Windows each protocol has its own ports. Here all protocols share one space of ports.
inline bool is_protocol(INT protocol)
{
    return protocol >= 0 && protocol <= 255;
}

/// Binds a connector or a listener of version 2 to the adapter's address.
HRESULT bind(auto& object, const Shared& shared, USHORT port)
{
    ndcm_sockaddr local = shared.address;
    local.port = port;
    return object.Bind(reinterpret_cast<const sockaddr*>(&local), sizeof local);
}

class Connector final : public Wrapper<Connector, INDConnector, nd::Connector> {
public:
    static constexpr std::array iids{IID_INDConnector, IID_INDOverlapped};

    explicit Connector(const std::shared_ptr<Shared>& shared);

    HRESULT CreateEndpoint(INDCompletionQueue* inbound_cq, INDCompletionQueue* outbound_cq,
                           SIZE_T inbound_entries, SIZE_T outbound_entries, SIZE_T inbound_sge,
                           SIZE_T outbound_sge, SIZE_T inbound_reads, SIZE_T outbound_reads,
                           SIZE_T* max_inline, INDEndpoint** out) override;
    HRESULT Connect(INDEndpoint* endpoint, const sockaddr* address, SIZE_T address_size,
                    INT protocol, USHORT local_port, const void* data, SIZE_T size,
                    OVERLAPPED* overlapped) override;
    HRESULT CompleteConnect(OVERLAPPED* overlapped) override
    {
        return inner_->CompleteConnect(overlapped);
    }
    HRESULT Accept(INDEndpoint* endpoint, const void* data, SIZE_T size,
                   OVERLAPPED* overlapped) override;
    HRESULT Reject(const void* data, SIZE_T size) override;
    HRESULT GetConnectionData(SIZE_T* inbound_reads, SIZE_T* outbound_reads, void* data,
                              SIZE_T* size) override;
    HRESULT GetLocalAddress(sockaddr* address, SIZE_T* size) override;
    HRESULT GetPeerAddress(sockaddr* address, SIZE_T* size) override;
    HRESULT NotifyDisconnect(OVERLAPPED* overlapped) override
    {
        return inner_->NotifyDisconnect(overlapped);
    }
    HRESULT Disconnect(OVERLAPPED* overlapped) override { return inner_->Disconnect(overlapped); }

private:
    /// The read limits of `endpoint`, which must be this connector's.
    ndcm_nd_read_limits limits_of(const Endpoint& endpoint);

    std::shared_ptr<Shared> shared_;
    win32::ProviderMutex mutex_;
    std::weak_ptr<const Handle> qp_;
    ndcm_nd_read_limits limits_{};
};

class Listener final : public Wrapper<Listener, INDListen, nd::Listener> {
public:
    static constexpr std::array iids{IID_INDListen, IID_INDOverlapped};

    explicit Listener(const Shared& shared)
        : Wrapper{make<nd::Listener>(shared.adapter->handle(), shared.file)}
    {}

    HRESULT GetConnectionRequest(INDConnector* connector, OVERLAPPED* overlapped) override
    {
        return guarded([&] {
            nd::Connector& v2 = Connector::from(connector, ND_INVALID_PARAMETER_1)->inner();
            return inner_->GetConnectionRequest(&v2, overlapped);
        });
    }
};

} // namespace ndcm::compat::nd::v1
