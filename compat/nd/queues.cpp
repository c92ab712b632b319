#include <compat/nd/queues.hpp>

namespace ndcm::compat::nd {
namespace {

HRESULT give_affinity(const Handle& handle, ULONG code, USHORT* group, KAFFINITY* affinity)
{
    return guarded([&] {
        require(group != nullptr && affinity != nullptr);
        const auto answer = handle.ask<ndcm_nd_affinity>(code);
        *group = answer.group;
        *affinity = answer.mask;
    });
}

ND2_RESULT result_of(const ndcm_completion& completion)
{
    const bool takes_receive = completion.type == NDCM_REQUEST_RECEIVE_WRITE;
    return {completion.status, completion.bytes, std::bit_cast<void*>(completion.qp_context),
            std::bit_cast<void*>(completion.context),
            takes_receive ? Nd2RequestTypeReceive : static_cast<ND2_REQUEST_TYPE>(completion.type)};
}

} // namespace

CompletionQueue::CompletionQueue(const Handle& adapter, std::shared_ptr<OverlappedFile> file,
                                 ULONG depth)
    : Overlapped{std::move(file), [&] {
                     const ndcm_nd_create_cq in{
                         .version = NDCM_ND_VERSION, .depth = depth, .adapter = adapter.value()};
                     return adapter.create(NDCM_ND_CQ_CREATE, NDCM_ND_CQ_FREE, in);
                 }}
{}

HRESULT CompletionQueue::GetNotifyAffinity(USHORT* group, KAFFINITY* affinity)
{
    return give_affinity(handle_, NDCM_ND_CQ_GET_AFFINITY, group, affinity);
}

HRESULT CompletionQueue::Resize(ULONG depth)
{
    const ndcm_nd_cq_modify in{.version = NDCM_ND_VERSION, .depth = depth, .cq = handle_.value()};
    return guarded(
        [&] { static_cast<void>(session().ask<ndcm_nd_descriptor>(NDCM_ND_CQ_MODIFY, in)); });
}

HRESULT CompletionQueue::Notify(ULONG type, OVERLAPPED* overlapped)
{
    return start(NDCM_ND_CQ_NOTIFY, ndcm_nd_cq_notify{NDCM_ND_VERSION, type, handle_.value()},
                 overlapped, map_status<ND_DATA_OVERRUN, ND_BUFFER_OVERFLOW>);
}

ULONG CompletionQueue::GetResults(ND2_RESULT results[], ULONG count)
{
    ULONG done = 0;
    while (results != nullptr && done < count) {
        std::array<ndcm_completion, 16> batch;
        const ULONG asked = std::min<ULONG>(count - done, batch.size());
        const ULONG got = ndcm_poll(queue_, batch.data(), asked);
        // An overrun belongs to no request. Notify reports it.
        for (const ndcm_completion& completion : std::span{batch}.first(got))
            if (completion.type != NDCM_REQUEST_NONE) results[done++] = result_of(completion);
        if (got < asked) break;
    }
    return done;
}

SharedReceiveQueue::SharedReceiveQueue(const Handle& pd, std::shared_ptr<OverlappedFile> file,
                                       ULONG depth, ULONG max_sge, ULONG threshold)
    : Overlapped{std::move(file), [&] {
                     const ndcm_nd_create_srq in{.version = NDCM_ND_VERSION,
                                                 .depth = depth,
                                                 .max_sge = max_sge,
                                                 .notify_threshold = threshold,
                                                 .pd = pd.value()};
                     return pd.create(NDCM_ND_SRQ_CREATE, NDCM_ND_SRQ_FREE, in);
                 }}
{}

HRESULT SharedReceiveQueue::GetNotifyAffinity(USHORT* group, KAFFINITY* affinity)
{
    return give_affinity(handle_, NDCM_ND_SRQ_GET_AFFINITY, group, affinity);
}

HRESULT SharedReceiveQueue::Modify(ULONG depth, ULONG threshold)
{
    const ndcm_nd_srq_modify in{.version = NDCM_ND_VERSION,
                                .depth = depth,
                                .notify_threshold = threshold,
                                .srq = handle_.value()};
    return guarded(
        [&] { static_cast<void>(session().ask<ndcm_nd_descriptor>(NDCM_ND_SRQ_MODIFY, in)); });
}

HRESULT SharedReceiveQueue::Notify(OVERLAPPED* overlapped)
{
    return start(NDCM_ND_SRQ_NOTIFY, handle_.named(), overlapped);
}

HRESULT SharedReceiveQueue::Receive(VOID* context, const ND2_SGE sge[], ULONG count)
{
    return ndcm_post_shared_receive(queue_, number_of(context), device_sge(sge), count);
}

} // namespace ndcm::compat::nd
