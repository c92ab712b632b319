// A pending operation, as the code that finishes it sees it.
#pragma once

#include <ndi/detail/runtime.hpp>
#include <ndi/error.hpp>

namespace ndcm::ndi::detail {

/// Whether giving up leaves the object as it was. If not, only terminal cancellation is honoured.
enum class Cancel : std::uint8_t { harmless, terminal };

template <class... Results>
class Operation : public Waiting {
public:
    /// Gives the particulars of the failure that follows, for a token that throws them.
    virtual void explain(const Failure& failure) noexcept = 0;

    /// Posts the handler. Later calls do nothing.
    virtual void finish(error_code error, Results... results) noexcept = 0;

    /// `react` runs under the lock if the operation is cancelled while it pends, and must finish
    /// it.
    virtual void on_cancel(Cancel kind, std::function<void()> react) = 0;

    /// From now on it reports any failure as its cancellation.
    void mark_cancelled() { cancelled_ = true; }

protected:
    [[nodiscard]] bool is_cancelled() const { return cancelled_; }

private:
    bool cancelled_ = false;
};

template <class... Results>
using Pending = std::shared_ptr<Operation<Results...>>;

} // namespace ndcm::ndi::detail
