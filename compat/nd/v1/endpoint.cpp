#include <compat/nd/v1/endpoint.hpp>

#include <utility>

namespace ndcm::compat::nd::v1 {
namespace {

/// A list in version 2's form.
struct Pieces {
    Pieces(const ND_RESULT* result, const ND_SGE* list, SIZE_T size, DWORD flags)
        : count{narrow(size)}
    {
        require(result != nullptr || (flags & ND_OP_FLAG_SILENT_SUCCESS) != 0,
                ND_INVALID_PARAMETER_1);
        require(list != nullptr || size == 0);
        require(size <= sge.size(), ND_DATA_OVERRUN);
        for (std::size_t i = 0; i < size; ++i) {
            const auto [address, length, region] = list[i];
            require(length <= MAXULONG, ND_BUFFER_OVERFLOW);
            sge[i] = {address, narrow(length),
                      region == nullptr ? 0 : region_of(region)->GetLocalToken()};
            if (region == nullptr && length != 0) inline_flag = ND_OP_FLAG_INLINE;
        }
    }

    std::array<ND2_SGE, NDCM_MAX_SGE> sge;
    ULONG count;
    ULONG inline_flag = 0; ///< A piece without a region is inline data.
};

UINT64 address_in(const ND_MW_DESCRIPTOR* remote, ULONGLONG offset)
{
    require(remote != nullptr, ND_INVALID_PARAMETER_4);
    return ntohll(remote->Base) + offset;
}

} // namespace

HRESULT CompletionQueue::Notify(DWORD type, OVERLAPPED* overlapped)
{
    std::unique_lock held{mutex_};
    const bool has_entry = held_back_ != nullptr; // The device does not know of that entry.
    held.unlock();
    if (!has_entry || type != ND_CQ_NOTIFY_ANY || overlapped == nullptr)
        return inner_->Notify(type, overlapped);
    return guarded([&] {
        win32::Request{*shared_->file, *overlapped}.finish(ND_SUCCESS);
        return ND_PENDING;
    });
}

SIZE_T CompletionQueue::GetResults(ND_RESULT* results[], SIZE_T count)
{
    const std::lock_guard held{mutex_};
    SIZE_T done = 0;
    while (results != nullptr && done < count) {
        ND_RESULT* const result = next();
        if (result == nullptr) break;
        results[done++] = result;
    }
    return done;
}

ND_RESULT* CompletionQueue::next()
{
    if (held_back_ != nullptr) return std::exchange(held_back_, nullptr);
    ndcm_completion completion;
    while (ndcm_poll(inner_->queue(), &completion, 1) == 1) {
        auto* const result = std::bit_cast<ND_RESULT*>(completion.context);
        if (result == nullptr) continue;
        *result = {map_status<ND_IO_TIMEOUT, ND_TIMEOUT>(completion.status), completion.bytes};

        ND_RESULT* const closed = completion.word_kind == NDCM_WORD_INVALIDATED
                                      ? shared_->invalidated(completion.word)
                                      : nullptr;
        if (closed == nullptr) return result;
        *closed = {ND_SUCCESS, 0};
        held_back_ = result;
        return closed;
    }
    return nullptr;
}

UINT32 MemoryWindow::bind(QueuePair& qp, ND_RESULT* result, MemoryRegion* region,
                          const void* buffer, SIZE_T size, DWORD flags)
{
    const UINT32 old_token = inner_->GetRemoteToken();
    check(qp.Bind(result, region, inner_.get(), buffer, size, flags));
    shared_->expect_invalidate(old_token, nullptr);
    shared_->expect_invalidate(inner_->GetRemoteToken(), invalidate_result_);
    return inner_->GetRemoteToken();
}

HRESULT Endpoint::Send(ND_RESULT* result, const ND_SGE* sge, SIZE_T count, DWORD flags)
{
    return guarded([&] {
        const Pieces pieces{result, sge, count, flags};
        return qp_->Send(result, pieces.sge.data(), pieces.count, flags | pieces.inline_flag);
    });
}

/// Version 2 has no such request, so it goes to the device.
HRESULT Endpoint::SendAndInvalidate(ND_RESULT* result, const ND_SGE* sge, SIZE_T count,
                                    const ND_MW_DESCRIPTOR* remote, DWORD flags)
{
    return guarded([&] {
        const Pieces pieces{result, sge, count, flags};
        require(remote != nullptr, ND_INVALID_PARAMETER_4);
        return ndcm_post_send_invalidate(qp_->queue(), number_of(result),
                                         device_sge(pieces.sge.data()), pieces.count, remote->Token,
                                         flags | pieces.inline_flag);
    });
}

HRESULT Endpoint::Receive(ND_RESULT* result, const ND_SGE* sge, SIZE_T count)
{
    return guarded([&] {
        const Pieces pieces{result, sge, count, 0};
        require(pieces.inline_flag == 0, ND_ACCESS_VIOLATION);
        return qp_->Receive(result, pieces.sge.data(), pieces.count);
    });
}

HRESULT Endpoint::Bind(ND_RESULT* result, ND_MR_HANDLE region, INDMemoryWindow* window,
                       const void* buffer, SIZE_T size, DWORD flags, ND_MW_DESCRIPTOR* descriptor)
{
    return guarded([&] {
        require(descriptor != nullptr, ND_INVALID_PARAMETER_7);
        const UINT32 token = MemoryWindow::from(window, ND_INVALID_PARAMETER_3)
                                 ->bind(*qp_, result, region_of(region), buffer, size, flags);
        *descriptor = {htonll(number_of(buffer)), htonll(size), token};
    });
}

HRESULT Endpoint::Invalidate(ND_RESULT* result, INDMemoryWindow* window, DWORD flags)
{
    return guarded([&] {
        return qp_->Invalidate(result, &MemoryWindow::from(window, ND_INVALID_PARAMETER_2)->inner(),
                               flags);
    });
}

HRESULT Endpoint::Read(ND_RESULT* result, const ND_SGE* sge, SIZE_T count,
                       const ND_MW_DESCRIPTOR* remote, ULONGLONG offset, DWORD flags)
{
    return guarded([&] {
        const Pieces pieces{result, sge, count, flags};
        require(pieces.inline_flag == 0, ND_ACCESS_VIOLATION);
        const UINT64 address = address_in(remote, offset);
        return qp_->Read(result, pieces.sge.data(), pieces.count, address, remote->Token, flags);
    });
}

HRESULT Endpoint::Write(ND_RESULT* result, const ND_SGE* sge, SIZE_T count,
                        const ND_MW_DESCRIPTOR* remote, ULONGLONG offset, DWORD flags)
{
    return guarded([&] {
        const Pieces pieces{result, sge, count, flags};
        const UINT64 address = address_in(remote, offset);
        return qp_->Write(result, pieces.sge.data(), pieces.count, address, remote->Token,
                          flags | pieces.inline_flag);
    });
}

} // namespace ndcm::compat::nd::v1
