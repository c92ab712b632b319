#include <compat/nd/v1/connector.hpp>

namespace ndcm::compat::nd::v1 {
namespace {

constexpr auto as_overflow = map_status<ND_INVALID_BUFFER_SIZE, ND_BUFFER_OVERFLOW>;

constexpr StatusMaps status_maps{.of_connect = map_status<ND_IO_TIMEOUT, ND_TIMEOUT>,
                                 .of_notify_disconnect = [](HRESULT status) {
                                     return map_status<STATUS_CONNECTION_DISCONNECTED, ND_CANCELED>(
                                         StatusMaps{}.of_notify_disconnect(status));
                                 }};

} // namespace

Connector::Connector(const std::shared_ptr<Shared>& shared)
    : Wrapper{make<nd::Connector>(shared->adapter->handle(), shared->file, status_maps)},
      shared_{shared}
{}

HRESULT Connector::CreateEndpoint(INDCompletionQueue* inbound_cq, INDCompletionQueue* outbound_cq,
                                  SIZE_T inbound_entries, SIZE_T outbound_entries,
                                  SIZE_T inbound_sge, SIZE_T outbound_sge, SIZE_T inbound_reads,
                                  SIZE_T outbound_reads, SIZE_T* max_inline, INDEndpoint** out)
{
    return give<Endpoint>(IID_IUnknown, out, [&] {
        const auto inbound = CompletionQueue::from(inbound_cq, ND_INVALID_PARAMETER_1);
        const auto outbound = CompletionQueue::from(outbound_cq, ND_INVALID_PARAMETER_2);
        const ND2_ADAPTER_INFO& info = shared_->adapter->info();
        require(inbound_entries <= info.MaxReceiveQueueDepth, ND_INVALID_PARAMETER_3);
        require(outbound_entries <= info.MaxInitiatorQueueDepth, ND_INVALID_PARAMETER_4);
        require(inbound_sge <= info.MaxReceiveSge, ND_INVALID_PARAMETER_5);
        require(outbound_sge <= info.MaxInitiatorSge, ND_INVALID_PARAMETER_6);

        const std::lock_guard held{mutex_};
        require(qp_.expired(), ND_NOT_SUPPORTED);
        void* made = nullptr;
        check(shared_->adapter->CreateQueuePair(
            IID_IND2QueuePair, &inbound->inner(), &outbound->inner(), nullptr,
            narrow(inbound_entries), narrow(outbound_entries), narrow(inbound_sge),
            narrow(outbound_sge), inline_size(info), &made));
        auto endpoint = make<Endpoint>(shared_, Ref<QueuePair>{static_cast<QueuePair*>(made)});
        qp_ = endpoint->inner().handle();
        limits_ = {narrow(inbound_reads), narrow(outbound_reads)};
        if (max_inline != nullptr) *max_inline = inline_size(info);
        return endpoint;
    });
}

ndcm_nd_read_limits Connector::limits_of(const Endpoint& endpoint)
{
    const std::lock_guard held{mutex_};
    require(qp_.lock() == endpoint.inner().handle(), ND_INVALID_PARAMETER_1);
    return limits_;
}

HRESULT Connector::Connect(INDEndpoint* endpoint, const sockaddr* address, SIZE_T address_size,
                           INT protocol, USHORT local_port, const void* data, SIZE_T size,
                           OVERLAPPED* overlapped)
{
    return as_overflow(guarded([&] {
        const auto ours = Endpoint::from(endpoint, ND_INVALID_PARAMETER_1);
        const auto [inbound, outbound] = limits_of(*ours);
        require(is_protocol(protocol), ND_INVALID_PARAMETER_4);
        // A second try keeps the port of the first.
        check(map_status<STATUS_ADDRESS_ALREADY_ASSOCIATED, ND_SUCCESS>(
            bind(*inner_, *shared_, local_port)));
        return inner_->Connect(&ours->inner(), address, narrow(address_size), inbound, outbound,
                               data, narrow(size), overlapped);
    }));
}

HRESULT Connector::Accept(INDEndpoint* endpoint, const void* data, SIZE_T size,
                          OVERLAPPED* overlapped)
{
    return as_overflow(guarded([&] {
        const auto ours = Endpoint::from(endpoint, ND_INVALID_PARAMETER_1);
        const auto [inbound, outbound] = limits_of(*ours);
        return inner_->Accept(&ours->inner(), inbound, outbound, data, narrow(size), overlapped);
    }));
}

HRESULT Connector::Reject(const void* data, SIZE_T size)
{
    return as_overflow(inner_->Reject(data, narrow(size)));
}

HRESULT Connector::GetConnectionData(SIZE_T* inbound_reads, SIZE_T* outbound_reads, void* data,
                                     SIZE_T* size)
{
    // A reject has private data and no read limits.
    ULONG inbound = 0;
    ULONG outbound = 0;
    HRESULT status = inner_->GetReadLimits(&inbound, &outbound);
    if (size != nullptr)
        status = with_size(size, [&](ULONG* room) { return inner_->GetPrivateData(data, room); });
    if (status != ND_SUCCESS && status != ND_BUFFER_OVERFLOW) return status;

    if (inbound_reads != nullptr) *inbound_reads = inbound;
    if (outbound_reads != nullptr) *outbound_reads = outbound;
    return status;
}

HRESULT Connector::GetLocalAddress(sockaddr* address, SIZE_T* size)
{
    return with_size(size, [&](ULONG* room) { return inner_->GetLocalAddress(address, room); });
}

HRESULT Connector::GetPeerAddress(sockaddr* address, SIZE_T* size)
{
    return with_size(size, [&](ULONG* room) { return inner_->GetPeerAddress(address, room); });
}

} // namespace ndcm::compat::nd::v1
