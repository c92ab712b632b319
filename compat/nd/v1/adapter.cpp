#include <compat/nd/v1/adapter.hpp>

#include <compat/nd/v1/connector.hpp>

#include <utility>

namespace ndcm::compat::nd::v1 {

Shared::Shared(Ref<nd::Adapter> its_adapter)
    : adapter{std::move(its_adapter)},
      file{OverlappedFile::open(adapter->handle().session())},
      address{adapter->handle().ask<ndcm_sockaddr>(NDCM_ND_ADAPTER_QUERY_ADDRESS_LIST)}
{}

HRESULT Shared::register_memory(const void* buffer, SIZE_T size, OVERLAPPED* overlapped,
                                ND_MR_HANDLE& out)
{
    const auto region = make<MemoryRegion>(adapter->pd(), file);
    auto* const handle = reinterpret_cast<ND_MR_HANDLE>(region.get());
    std::unique_lock held{regions_mutex_};
    regions_.emplace(handle, retain(*region));
    held.unlock(); // A registration may take long.
    out = handle;  // Before the request ends, which another thread may see.

    // Version 1 has no flags, and peers come in through windows. Memory that cannot be written is
    // still good for sending.
    HRESULT status = region->Register(buffer, size, ND_MR_FLAG_RDMA_READ_SINK, overlapped);
    if (status == ND_ACCESS_VIOLATION) status = region->Register(buffer, size, 0, overlapped);
    if (SUCCEEDED(status)) return status;
    held.lock();
    regions_.erase(std::exchange(out, nullptr));
    return status;
}

HRESULT Shared::deregister_memory(ND_MR_HANDLE region, OVERLAPPED* overlapped)
{
    const std::lock_guard held{regions_mutex_};
    const auto entry = regions_.find(region);
    if (entry == regions_.end()) return ND_INVALID_HANDLE;
    const HRESULT status = entry->second->Deregister(overlapped);
    if (SUCCEEDED(status)) regions_.erase(entry);
    return status;
}

void Shared::expect_invalidate(UINT32 token, ND_RESULT* result)
{
    const std::lock_guard held{windows_mutex_};
    windows_.erase(token);
    if (result != nullptr) windows_.emplace(token, result);
}

ND_RESULT* Shared::invalidated(UINT32 token)
{
    const std::lock_guard held{windows_mutex_};
    const auto note = windows_.extract(token);
    return note ? note.mapped() : nullptr;
}

Adapter::Adapter(Ref<nd::Adapter> adapter)
    : shared_{std::make_shared<Shared>(std::move(adapter))}, file_{win32::add_handle(shared_->file)}
{}

/// Its only requests are registrations, which have ended when their call returns.
HRESULT Adapter::CancelOverlappedRequests()
{
    return ND_SUCCESS;
}

HRESULT Adapter::GetOverlappedResult(OVERLAPPED* overlapped, SIZE_T* bytes, BOOL wait)
{
    return result_of(overlapped, bytes, wait);
}

HRESULT Adapter::Query(DWORD version, ND_ADAPTER_INFO* info, SIZE_T* size)
{
    return guarded([&] {
        require(version == ND_VERSION_1, ND_NOT_SUPPORTED);
        require_room(info, size, sizeof *info);
        const ND2_ADAPTER_INFO& v2 = shared_->adapter->info();
        *info = {.VendorId = v2.VendorId,
                 .DeviceId = v2.DeviceId,
                 .MaxInboundSge = v2.MaxReceiveSge,
                 .MaxInboundRequests = v2.MaxReceiveQueueDepth,
                 .MaxInboundLength = v2.MaxTransferLength,
                 .MaxOutboundSge = v2.MaxInitiatorSge,
                 .MaxOutboundRequests = v2.MaxInitiatorQueueDepth,
                 .MaxOutboundLength = v2.MaxTransferLength,
                 .MaxInlineData = inline_size(v2),
                 .MaxInboundReadLimit = v2.MaxInboundReadLimit,
                 .MaxOutboundReadLimit = v2.MaxOutboundReadLimit,
                 .MaxCqEntries = v2.MaxCompletionQueueDepth,
                 .MaxRegistrationSize = v2.MaxRegistrationSize,
                 .MaxWindowSize = v2.MaxWindowSize,
                 .LargeRequestThreshold = v2.LargeRequestThreshold,
                 .MaxCallerData = v2.MaxCallerData,
                 .MaxCalleeData = v2.MaxCalleeData};
    });
}

/// These are a vendor's own requests, and ndcm has none.
HRESULT Adapter::Control(DWORD, const void*, SIZE_T, void*, SIZE_T, SIZE_T*, OVERLAPPED*)
{
    return ND_NOT_SUPPORTED;
}

HRESULT Adapter::CreateCompletionQueue(SIZE_T entries, INDCompletionQueue** out)
{
    return give<CompletionQueue>(IID_IUnknown, out,
                                 [&] { return make<CompletionQueue>(shared_, narrow(entries)); });
}

// These two copy `shared_`, as another thread may see the request end and release the adapter.

HRESULT Adapter::RegisterMemory(const void* buffer, SIZE_T size, OVERLAPPED* overlapped,
                                ND_MR_HANDLE* out)
{
    if (out == nullptr) return ND_INVALID_PARAMETER;
    return guarded(
        [&] { return std::shared_ptr(shared_)->register_memory(buffer, size, overlapped, *out); });
}

HRESULT Adapter::DeregisterMemory(ND_MR_HANDLE region, OVERLAPPED* overlapped)
{
    return std::shared_ptr(shared_)->deregister_memory(region, overlapped);
}

HRESULT Adapter::CreateMemoryWindow(ND_RESULT* invalidate_result, INDMemoryWindow** out)
{
    return give<MemoryWindow>(IID_IUnknown, out,
                              [&] { return make<MemoryWindow>(shared_, invalidate_result); });
}

HRESULT Adapter::CreateConnector(INDConnector** out)
{
    return give<Connector>(IID_IUnknown, out, [&] { return make<Connector>(shared_); });
}

HRESULT Adapter::Listen(SIZE_T backlog, INT protocol, USHORT port, USHORT* assigned_port,
                        INDListen** out)
{
    return give<Listener>(IID_IUnknown, out, [&] {
        require(is_protocol(protocol), ND_INVALID_PARAMETER_2);
        require(port != 0 || assigned_port != nullptr, ND_INVALID_PARAMETER_MIX);
        auto listener = make<Listener>(*shared_);
        nd::Listener& v2 = listener->inner();
        check(
            map_status<ND_SHARING_VIOLATION, ND_ADDRESS_ALREADY_EXISTS>(bind(v2, *shared_, port)));
        check(v2.Listen(narrow(backlog)));
        if (assigned_port != nullptr)
            *assigned_port = v2.handle().ask<ndcm_sockaddr>(NDCM_ND_LISTENER_GET_ADDRESS).port;
        return listener;
    });
}

} // namespace ndcm::compat::nd::v1
