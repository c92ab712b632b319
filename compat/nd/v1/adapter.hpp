// Version 1's adapter, and what all its objects have in common. Each wraps one of version 2.
#pragma once

#include <compat/nd/adapter.hpp>

#include <map>

namespace ndcm::compat::nd::v1 {

/// For a size that version 2 takes as a ULONG. Too large stays too large.
inline ULONG narrow(SIZE_T size)
{
    return static_cast<ULONG>(std::min<SIZE_T>(size, MAXULONG));
}

/// Calls `method(ULONG* size)` of version 2, for version 1's SIZE_T.
HRESULT with_size(SIZE_T* size, const auto& method)
{
    if (size == nullptr) return ND_INVALID_PARAMETER;
    ULONG narrowed = narrow(*size);
    const HRESULT status = method(&narrowed);
    if (status == ND_SUCCESS || status == ND_BUFFER_OVERFLOW) *size = narrowed;
    return status;
}

inline HRESULT result_of(OVERLAPPED* overlapped, SIZE_T* bytes, BOOL wait)
{
    if (overlapped == nullptr) return ND_INVALID_PARAMETER;
    if (bytes != nullptr) *bytes = 0;
    return guarded([&] { return win32::result_of(*overlapped, wait != FALSE); });
}

/// An INDOverlapped around an IND2Overlapped.
template <class Self, class Interface, class Inner>
class Wrapper : public Com<Self, Interface> {
public:
    HRESULT CancelOverlappedRequests() final { return inner_->CancelOverlappedRequests(); }

    HRESULT GetOverlappedResult(OVERLAPPED* overlapped, SIZE_T* bytes, BOOL wait) final
    {
        return result_of(overlapped, bytes, wait);
    }

    [[nodiscard]] Inner& inner() const { return *inner_; }

private:
    friend Self;
    explicit Wrapper(Ref<Inner> inner) : inner_{std::move(inner)} {}
    ~Wrapper() = default;

    Ref<Inner> inner_;
};

/// An ND_MR_HANDLE is the address of a region that Shared holds.
inline MemoryRegion* region_of(ND_MR_HANDLE handle)
{
    return reinterpret_cast<MemoryRegion*>(handle);
}

/// What an adapter shares with its objects, which may outlive it.
class Shared {
public:
    explicit Shared(Ref<nd::Adapter> its_adapter);

    // As the adapter's methods. A region lasts as long as any endpoint could name it.
    HRESULT register_memory(const void* buffer, SIZE_T size, OVERLAPPED* overlapped,
                            ND_MR_HANDLE& out);
    HRESULT deregister_memory(ND_MR_HANDLE region, OVERLAPPED* overlapped);

    /// Records where to report that the peer closed the window with `token`; null forgets it.
    void expect_invalidate(UINT32 token, ND_RESULT* result);

    /// Removes that record, and returns it. Null if there is none.
    [[nodiscard]] ND_RESULT* invalidated(UINT32 token);

    const Ref<nd::Adapter> adapter;
    const std::shared_ptr<OverlappedFile> file;
    const ndcm_sockaddr address;

private:
    win32::ProviderMutex regions_mutex_;
    std::map<ND_MR_HANDLE, Ref<MemoryRegion>> regions_;
    win32::QueueMutex windows_mutex_;
    std::map<UINT32, ND_RESULT*> windows_;
};

class Adapter final : public Com<Adapter, INDAdapter> {
public:
    static constexpr std::array iids{IID_INDAdapter, IID_INDOverlapped};

    explicit Adapter(Ref<nd::Adapter> adapter);
    ~Adapter() { CloseHandle(file_); }

    HRESULT CancelOverlappedRequests() override;
    HRESULT GetOverlappedResult(OVERLAPPED* overlapped, SIZE_T* bytes, BOOL wait) override;
    HANDLE GetFileHandle() override { return file_; }
    HRESULT Query(DWORD version, ND_ADAPTER_INFO* info, SIZE_T* size) override;
    HRESULT Control(DWORD code, const void* input, SIZE_T input_size, void* output,
                    SIZE_T output_size, SIZE_T* returned, OVERLAPPED* overlapped) override;
    HRESULT CreateCompletionQueue(SIZE_T entries, INDCompletionQueue** out) override;
    HRESULT RegisterMemory(const void* buffer, SIZE_T size, OVERLAPPED* overlapped,
                           ND_MR_HANDLE* out) override;
    HRESULT DeregisterMemory(ND_MR_HANDLE region, OVERLAPPED* overlapped) override;
    HRESULT CreateMemoryWindow(ND_RESULT* invalidate_result, INDMemoryWindow** out) override;
    HRESULT CreateConnector(INDConnector** out) override;
    HRESULT Listen(SIZE_T backlog, INT protocol, USHORT port, USHORT* assigned_port,
                   INDListen** out) override;

private:
    std::shared_ptr<Shared> shared_;
    HANDLE file_;
};

} // namespace ndcm::compat::nd::v1
