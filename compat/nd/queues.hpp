// The completion queue and the shared receive queue.
#pragma once

#include <compat/nd/memory.hpp>

namespace ndcm::compat::nd {

/// The two types have one layout, so posting converts nothing.
inline const ndcm_sge* device_sge(const ND2_SGE* sge)
{
    static_assert(sizeof(ND2_SGE) == sizeof(ndcm_sge) &&
                  offsetof(ND2_SGE, BufferLength) == offsetof(ndcm_sge, length) &&
                  offsetof(ND2_SGE, MemoryRegionToken) == offsetof(ndcm_sge, token));
    return reinterpret_cast<const ndcm_sge*>(sge);
}

class CompletionQueue final : public Overlapped<CompletionQueue, IND2CompletionQueue> {
public:
    static constexpr std::array iids{IID_IND2CompletionQueue, IID_IND2Overlapped};
    static constexpr ULONG cancel_code = NDCM_ND_CQ_CANCEL_IO;

    CompletionQueue(const Handle& adapter, std::shared_ptr<OverlappedFile> file, ULONG depth);

    HRESULT GetNotifyAffinity(USHORT* group, KAFFINITY* affinity) override;
    HRESULT Resize(ULONG depth) override;
    HRESULT Notify(ULONG type, OVERLAPPED* overlapped) override;
    ULONG GetResults(ND2_RESULT results[], ULONG count) override;

    [[nodiscard]] ndcm_cq* queue() const { return queue_; }

private:
    ndcm_cq* queue_ = ndcm_cq_of(session().file(), handle_.value());
};

class SharedReceiveQueue final : public Overlapped<SharedReceiveQueue, IND2SharedReceiveQueue> {
public:
    static constexpr std::array iids{IID_IND2SharedReceiveQueue, IID_IND2Overlapped};
    static constexpr ULONG cancel_code = NDCM_ND_SRQ_CANCEL_IO;

    SharedReceiveQueue(const Handle& pd, std::shared_ptr<OverlappedFile> file, ULONG depth,
                       ULONG max_sge, ULONG threshold);

    HRESULT GetNotifyAffinity(USHORT* group, KAFFINITY* affinity) override;
    HRESULT Modify(ULONG depth, ULONG threshold) override;
    HRESULT Notify(OVERLAPPED* overlapped) override;
    HRESULT Receive(VOID* context, const ND2_SGE sge[], ULONG count) override;

private:
    ndcm_srq* queue_ = ndcm_srq_of(session().file(), handle_.value());
};

} // namespace ndcm::compat::nd
