#pragma once

#include <compat/nd/session.hpp>

namespace ndcm::compat::nd {

/// A pointer, as the device takes it.
inline std::uint64_t number_of(const void* pointer)
{
    return reinterpret_cast<std::uintptr_t>(pointer);
}

class MemoryRegion final : public Overlapped<MemoryRegion, IND2MemoryRegion> {
public:
    static constexpr std::array iids{IID_IND2MemoryRegion, IID_IND2Overlapped};
    static constexpr ULONG cancel_code = NDCM_ND_MR_CANCEL_IO;

    MemoryRegion(const Handle& pd, std::shared_ptr<OverlappedFile> file)
        : Overlapped{std::move(file), [&] { return pd.create(NDCM_ND_MR_CREATE, NDCM_ND_MR_FREE); }}
    {}

    HRESULT Register(const VOID* buffer, SIZE_T size, ULONG flags, OVERLAPPED* overlapped) override
    {
        const ndcm_nd_mr_register in{.version = NDCM_ND_VERSION,
                                     .flags = flags,
                                     .length = size,
                                     .target_address = number_of(buffer),
                                     .mr = handle_.value(),
                                     .address = number_of(buffer)};
        return start(NDCM_ND_MR_REGISTER, in, overlapped, nullptr,
                     std::as_writable_bytes(std::span{&tokens_, 1}));
    }

    HRESULT Deregister(OVERLAPPED* overlapped) override
    {
        return start(NDCM_ND_MR_DEREGISTER, handle_.named(), overlapped);
    }

    UINT32 GetLocalToken() override { return tokens_.local; }
    UINT32 GetRemoteToken() override { return tokens_.remote; }

    [[nodiscard]] ndcm_mr* region() const { return region_; }

private:
    ndcm_mr* region_ = ndcm_mr_of(session().file(), handle_.value());
    ndcm_nd_mr_tokens tokens_{};
};

class MemoryWindow final : public Com<MemoryWindow, IND2MemoryWindow> {
public:
    static constexpr std::array iids{IID_IND2MemoryWindow};

    explicit MemoryWindow(const Handle& pd) : handle_{pd.create(NDCM_ND_MW_CREATE, NDCM_ND_MW_FREE)}
    {}

    UINT32 GetRemoteToken() override { return token_; }

    void set_token(UINT32 token) { token_ = token; }
    [[nodiscard]] ndcm_mw* window() const { return window_; }

private:
    Handle handle_;
    ndcm_mw* window_ = ndcm_mw_of(handle_.session()->file(), handle_.value());
    std::atomic<UINT32> token_ = 0;
};

} // namespace ndcm::compat::nd
