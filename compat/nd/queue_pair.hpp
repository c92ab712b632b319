#pragma once

#include <compat/nd/queues.hpp>

namespace ndcm::compat::nd {

class QueuePair final : public Com<QueuePair, IND2QueuePair> {
public:
    static constexpr std::array iids{IID_IND2QueuePair};

    /// `in` is the input of `code`.
    QueuePair(const Handle& pd, ULONG code, const auto& in, VOID* context)
        : handle_{new Handle{pd.create(code, NDCM_ND_QP_FREE, in)}} // NOLINT(modernize-make-shared)
    {
        ndcm_set_qp_context(queue_, number_of(context));
    }

    /// A connector may keep the QP, which the client can no longer flush.
    ~QueuePair() { ndcm_abandon_qp(queue_); }

    HRESULT Flush() override { return handle_->call(NDCM_ND_QP_FLUSH); }

    HRESULT Send(VOID* context, const ND2_SGE sge[], ULONG count, ULONG flags) override
    {
        return with_bad_parameter(
            ND_INVALID_PARAMETER_4, sge, count,
            ndcm_post_send(queue_, number_of(context), device_sge(sge), count, flags));
    }

    HRESULT Receive(VOID* context, const ND2_SGE sge[], ULONG count) override
    {
        return ndcm_post_receive(queue_, number_of(context), device_sge(sge), count);
    }

    HRESULT Bind(VOID* context, IUnknown* region, IUnknown* window, const VOID* buffer, SIZE_T size,
                 ULONG flags) override
    {
        return guarded([&] {
            const auto mr = MemoryRegion::from(region, ND_INVALID_PARAMETER_2);
            const auto mw = MemoryWindow::from(window, ND_INVALID_PARAMETER_3);
            UINT32 token = 0;
            check(ndcm_post_bind(queue_, number_of(context), mr->region(), mw->window(),
                                 number_of(buffer), size, flags, &token));
            mw->set_token(token);
        });
    }

    HRESULT Invalidate(VOID* context, IUnknown* window, ULONG flags) override
    {
        return guarded([&] {
            const auto mw = MemoryWindow::from(window, ND_INVALID_PARAMETER_2);
            return ndcm_post_invalidate(queue_, number_of(context), mw->window(), flags);
        });
    }

    HRESULT Read(VOID* context, const ND2_SGE sge[], ULONG count, UINT64 address, UINT32 token,
                 ULONG flags) override
    {
        return with_bad_parameter(ND_INVALID_PARAMETER_6, sge, count,
                                  ndcm_post_read(queue_, number_of(context), device_sge(sge), count,
                                                 address, token, flags));
    }

    HRESULT Write(VOID* context, const ND2_SGE sge[], ULONG count, UINT64 address, UINT32 token,
                  ULONG flags) override
    {
        return with_bad_parameter(ND_INVALID_PARAMETER_6, sge, count,
                                  ndcm_post_write(queue_, number_of(context), device_sge(sge),
                                                  count, address, token, flags));
    }

    /// Its connector shares this, so that a client may release a QP and keep the connection.
    [[nodiscard]] const std::shared_ptr<const Handle>& handle() const { return handle_; }
    [[nodiscard]] ndcm_qp* queue() const { return queue_; }

private:
    /// Turns ND_INVALID_PARAMETER into `flags`, the status that names that parameter, unless the
    /// list is at fault.
    static HRESULT with_bad_parameter(HRESULT flags, const ND2_SGE* sge, ULONG count,
                                      HRESULT status)
    {
        return status == ND_INVALID_PARAMETER && (sge != nullptr || count == 0) ? flags : status;
    }

    std::shared_ptr<const Handle> handle_;
    ndcm_qp* queue_ = ndcm_qp_of(handle_->session()->file(), handle_->value());
};

} // namespace ndcm::compat::nd
