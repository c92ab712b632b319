#pragma once

#include <compat/nd/connector.hpp>

namespace ndcm::compat::nd {

class Adapter final : public Com<Adapter, IND2Adapter> {
public:
    static constexpr std::array iids{IID_IND2Adapter};

    Adapter(const std::shared_ptr<Session>& session, UINT64 id, Ref<IUnknown> provider = {});

    HRESULT CreateOverlappedFile(HANDLE* file) override;
    HRESULT Query(ND2_ADAPTER_INFO* info, ULONG* size) override;
    HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) override;
    HRESULT CreateCompletionQueue(REFIID iid, HANDLE file, ULONG depth, USHORT group,
                                  KAFFINITY affinity, VOID** out) override;
    HRESULT CreateMemoryRegion(REFIID iid, HANDLE file, VOID** out) override;
    HRESULT CreateMemoryWindow(REFIID iid, VOID** out) override;
    HRESULT CreateSharedReceiveQueue(REFIID iid, HANDLE file, ULONG depth, ULONG max_sge,
                                     ULONG threshold, USHORT group, KAFFINITY affinity,
                                     VOID** out) override;
    HRESULT CreateQueuePair(REFIID iid, IUnknown* receive_cq, IUnknown* initiator_cq, VOID* context,
                            ULONG receive_depth, ULONG initiator_depth, ULONG receive_sge,
                            ULONG initiator_sge, ULONG inline_size, VOID** out) override;
    HRESULT CreateQueuePairWithSrq(REFIID iid, IUnknown* receive_cq, IUnknown* initiator_cq,
                                   IUnknown* shared, VOID* context, ULONG initiator_depth,
                                   ULONG initiator_sge, ULONG inline_size, VOID** out) override;
    HRESULT CreateConnector(REFIID iid, HANDLE file, VOID** out) override;
    HRESULT CreateListener(REFIID iid, HANDLE file, VOID** out) override;

    [[nodiscard]] const Handle& handle() const { return handle_; }
    [[nodiscard]] const Handle& pd() const { return pd_; }
    [[nodiscard]] const ND2_ADAPTER_INFO& info() const { return info_; }

private:
    [[nodiscard]] ndcm_nd_qp_header qp_header(IUnknown* receive_cq, IUnknown* initiator_cq,
                                              ULONG depth, ULONG sge, ULONG inline_size) const;

    // libfabric's nd_shutdown() releases the provider once for each adapter that it opened.
    Ref<IUnknown> provider_;
    Handle handle_;
    Handle pd_ = handle_.create(NDCM_ND_PD_CREATE, NDCM_ND_PD_FREE);
    ND2_ADAPTER_INFO info_;
};

} // namespace ndcm::compat::nd
