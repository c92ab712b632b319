// Version 1's data path.
#pragma once

#include <compat/nd/v1/adapter.hpp>

namespace ndcm::compat::nd::v1 {

/// The inline size, which in version 1 the provider chooses. Clients have come to expect at least
/// this much.
inline ULONG inline_size(const ND2_ADAPTER_INFO& info)
{
    return std::min<ULONG>(160, info.MaxInlineDataSize);
}

class CompletionQueue final
    : public Wrapper<CompletionQueue, INDCompletionQueue, nd::CompletionQueue> {
public:
    static constexpr std::array iids{IID_INDCompletionQueue, IID_INDOverlapped};

    CompletionQueue(const std::shared_ptr<Shared>& shared, ULONG depth)
        : Wrapper{make<nd::CompletionQueue>(shared->adapter->handle(), shared->file, depth)},
          shared_{shared}
    {}

    HRESULT Resize(SIZE_T entries) override { return inner_->Resize(narrow(entries)); }
    HRESULT Notify(DWORD type, OVERLAPPED* overlapped) override;
    SIZE_T GetResults(ND_RESULT* results[], SIZE_T count) override;

private:
    ND_RESULT* next();

    std::shared_ptr<Shared> shared_;
    win32::QueueMutex mutex_;
    ND_RESULT* held_back_ = nullptr; // A receive, while the window that it closed is reported.
};

class MemoryWindow final : public Com<MemoryWindow, INDMemoryWindow> {
public:
    static constexpr std::array iids{IID_INDMemoryWindow};

    MemoryWindow(const std::shared_ptr<Shared>& shared, ND_RESULT* invalidate_result)
        : shared_{shared},
          invalidate_result_{invalidate_result},
          inner_{make<nd::MemoryWindow>(shared->adapter->pd())}
    {}

    ~MemoryWindow() { shared_->expect_invalidate(inner_->GetRemoteToken(), nullptr); }

    /// Gives the new token.
    UINT32 bind(QueuePair& qp, ND_RESULT* result, MemoryRegion* region, const void* buffer,
                SIZE_T size, DWORD flags);

    [[nodiscard]] nd::MemoryWindow& inner() const { return *inner_; }

private:
    std::shared_ptr<Shared> shared_;
    ND_RESULT* invalidate_result_;
    Ref<nd::MemoryWindow> inner_;
};

class Endpoint final : public Com<Endpoint, INDEndpoint> {
public:
    static constexpr std::array iids{IID_INDEndpoint};

    Endpoint(std::shared_ptr<Shared> shared, Ref<QueuePair> qp)
        : shared_{std::move(shared)}, qp_{std::move(qp)}
    {}

    HRESULT Flush() override { return qp_->Flush(); }

    // Hints, which a provider may ignore.
    void StartRequestBatch() override {}
    void SubmitRequestBatch() override {}

    HRESULT Send(ND_RESULT* result, const ND_SGE* sge, SIZE_T count, DWORD flags) override;
    HRESULT SendAndInvalidate(ND_RESULT* result, const ND_SGE* sge, SIZE_T count,
                              const ND_MW_DESCRIPTOR* remote, DWORD flags) override;
    HRESULT Receive(ND_RESULT* result, const ND_SGE* sge, SIZE_T count) override;
    HRESULT Bind(ND_RESULT* result, ND_MR_HANDLE region, INDMemoryWindow* window,
                 const void* buffer, SIZE_T size, DWORD flags,
                 ND_MW_DESCRIPTOR* descriptor) override;
    HRESULT Invalidate(ND_RESULT* result, INDMemoryWindow* window, DWORD flags) override;
    HRESULT Read(ND_RESULT* result, const ND_SGE* sge, SIZE_T count, const ND_MW_DESCRIPTOR* remote,
                 ULONGLONG offset, DWORD flags) override;
    HRESULT Write(ND_RESULT* result, const ND_SGE* sge, SIZE_T count,
                  const ND_MW_DESCRIPTOR* remote, ULONGLONG offset, DWORD flags) override;

    [[nodiscard]] QueuePair& inner() const { return *qp_; }

private:
    std::shared_ptr<Shared> shared_; // For its regions.
    Ref<QueuePair> qp_;
};

} // namespace ndcm::compat::nd::v1
