#include <compat/nd/adapter.hpp>

#include <compat/nd/address.hpp>

namespace ndcm::compat::nd {
namespace {

std::uint64_t open(const Session& session, UINT64 id)
{
    std::array<ndcm_nd_descriptor, 1> made{};
    check(map_status<STATUS_NO_SUCH_DEVICE, ND_INVALID_PARAMETER>(session.call(
        NDCM_ND_ADAPTER_OPEN, ndcm_nd_open_adapter{.version = NDCM_ND_VERSION, .adapter_id = id},
        std::as_writable_bytes(std::span{made}))));
    return made[0].handle;
}

} // namespace

Adapter::Adapter(const std::shared_ptr<Session>& session, UINT64 id, Ref<IUnknown> provider)
    : provider_{std::move(provider)},
      handle_{session, NDCM_ND_ADAPTER_CLOSE, open(*session, id)},
      info_{session->ask<ND2_ADAPTER_INFO>(
          NDCM_ND_ADAPTER_QUERY,
          ndcm_nd_adapter_query{NDCM_ND_VERSION, ND_VERSION_2, handle_.value()})}
{}

HRESULT Adapter::CreateOverlappedFile(HANDLE* file)
{
    return guarded([&] {
        require(file != nullptr);
        auto opened = OverlappedFile::open(handle_.session());
        opened->add_modes(FILE_SKIP_COMPLETION_PORT_ON_SUCCESS | FILE_SKIP_SET_EVENT_ON_HANDLE);
        *file = win32::add_handle(std::move(opened));
    });
}

HRESULT Adapter::Query(ND2_ADAPTER_INFO* info, ULONG* size)
{
    return guarded([&] {
        require_room(info, size, sizeof info_);
        // The reference pages say 1, and the programs say 2.
        require(info->InfoVersion == ND_VERSION_2 || info->InfoVersion == 1, ND_NOT_SUPPORTED);
        *info = info_;
    });
}

HRESULT Adapter::QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size)
{
    return guarded([&] {
        give_list(handle_.session()->addresses(NDCM_ND_ADAPTER_QUERY_ADDRESS_LIST, handle_.value()),
                  list, size);
    });
}

HRESULT Adapter::CreateCompletionQueue(REFIID iid, HANDLE file, ULONG depth, USHORT /*group*/,
                                       KAFFINITY /*affinity*/, VOID** out)
{
    return give<CompletionQueue>(iid, out, [&] {
        require(depth != 0 && depth <= info_.MaxCompletionQueueDepth, ND_INVALID_PARAMETER_3);
        return make<CompletionQueue>(handle_, OverlappedFile::from(file), depth);
    });
}

HRESULT Adapter::CreateMemoryRegion(REFIID iid, HANDLE file, VOID** out)
{
    return give<MemoryRegion>(iid, out,
                              [&] { return make<MemoryRegion>(pd_, OverlappedFile::from(file)); });
}

HRESULT Adapter::CreateMemoryWindow(REFIID iid, VOID** out)
{
    return give<MemoryWindow>(iid, out, [&] { return make<MemoryWindow>(pd_); });
}

HRESULT Adapter::CreateSharedReceiveQueue(REFIID iid, HANDLE file, ULONG depth, ULONG max_sge,
                                          ULONG threshold, USHORT /*group*/, KAFFINITY /*affinity*/,
                                          VOID** out)
{
    return give<SharedReceiveQueue>(iid, out, [&] {
        require(info_.MaxSharedReceiveQueueDepth != 0, ND_NOT_SUPPORTED);
        require(depth != 0 && depth <= info_.MaxSharedReceiveQueueDepth, ND_INVALID_PARAMETER_3);
        require(max_sge <= info_.MaxReceiveSge, ND_INVALID_PARAMETER_4);
        return make<SharedReceiveQueue>(pd_, OverlappedFile::from(file), depth, max_sge, threshold);
    });
}

ndcm_nd_qp_header Adapter::qp_header(IUnknown* receive_cq, IUnknown* initiator_cq, ULONG depth,
                                     ULONG sge, ULONG inline_size) const
{
    return {.version = NDCM_ND_VERSION,
            .max_inline_data = inline_size,
            .initiator_depth = depth,
            .max_initiator_sge = sge,
            .receive_cq =
                CompletionQueue::from(receive_cq, ND_INVALID_PARAMETER_2)->handle().value(),
            .initiator_cq =
                CompletionQueue::from(initiator_cq, ND_INVALID_PARAMETER_3)->handle().value(),
            .pd = pd_.value()};
}

HRESULT Adapter::CreateQueuePair(REFIID iid, IUnknown* receive_cq, IUnknown* initiator_cq,
                                 VOID* context, ULONG receive_depth, ULONG initiator_depth,
                                 ULONG receive_sge, ULONG initiator_sge, ULONG inline_size,
                                 VOID** out)
{
    return give<QueuePair>(iid, out, [&] {
        const ndcm_nd_create_qp in{
            qp_header(receive_cq, initiator_cq, initiator_depth, initiator_sge, inline_size),
            receive_depth, receive_sge};
        require(receive_depth <= info_.MaxReceiveQueueDepth, ND_INVALID_PARAMETER_5);
        require(initiator_depth <= info_.MaxInitiatorQueueDepth, ND_INVALID_PARAMETER_6);
        require(receive_sge <= info_.MaxReceiveSge, ND_INVALID_PARAMETER_7);
        require(initiator_sge <= info_.MaxInitiatorSge, ND_INVALID_PARAMETER_8);
        require(inline_size <= info_.MaxInlineDataSize, ND_INVALID_PARAMETER_9);
        return make<QueuePair>(pd_, NDCM_ND_QP_CREATE, in, context);
    });
}

HRESULT Adapter::CreateQueuePairWithSrq(REFIID iid, IUnknown* receive_cq, IUnknown* initiator_cq,
                                        IUnknown* shared, VOID* context, ULONG initiator_depth,
                                        ULONG initiator_sge, ULONG inline_size, VOID** out)
{
    return give<QueuePair>(iid, out, [&] {
        require(info_.MaxSharedReceiveQueueDepth != 0, ND_NOT_SUPPORTED);
        const ndcm_nd_create_qp_with_srq in{
            qp_header(receive_cq, initiator_cq, initiator_depth, initiator_sge, inline_size),
            SharedReceiveQueue::from(shared, ND_INVALID_PARAMETER_4)->handle().value()};
        require(initiator_depth <= info_.MaxInitiatorQueueDepth, ND_INVALID_PARAMETER_6);
        require(initiator_sge <= info_.MaxInitiatorSge, ND_INVALID_PARAMETER_7);
        require(inline_size <= info_.MaxInlineDataSize, ND_INVALID_PARAMETER_8);
        return make<QueuePair>(pd_, NDCM_ND_QP_CREATE_WITH_SRQ, in, context);
    });
}

HRESULT Adapter::CreateConnector(REFIID iid, HANDLE file, VOID** out)
{
    return give<Connector>(iid, out,
                           [&] { return make<Connector>(handle_, OverlappedFile::from(file)); });
}

HRESULT Adapter::CreateListener(REFIID iid, HANDLE file, VOID** out)
{
    return give<Listener>(iid, out,
                          [&] { return make<Listener>(handle_, OverlappedFile::from(file)); });
}

} // namespace ndcm::compat::nd
