// The queues that calls wait on.
#pragma once

#include <ioctl/objects/adapter.hpp>
#include <ndi/completion_queue.hpp>
#include <ndi/shared_receive_queue.hpp>

struct ndcm_cq {};
struct ndcm_srq {};

namespace ndcm::ioctl {

class Cq : public Object, public ndcm_cq {
public:
    static constexpr const char* noun = "completion queue";

    Cq(Adapter& adapter, std::uint32_t depth);

    [[nodiscard]] ndi::CompletionQueue& queue() { return queue_; }
    [[nodiscard]] Adapter& adapter() const { return *adapter_; }

    void resize(std::uint32_t depth);

    /// `type` is an NDCM_NOTIFY_*. One completion of the widest type that is waited for ends every
    /// call but those for errors.
    void notify(std::uint32_t type, Call& call);

    void cancel() override { end_calls(NDCM_STATUS_CANCELLED); }

private:
    void end_calls(ndcm_status status, std::string_view cause = {});
    void arm(ndi::Notify kind_wanted);
    void disarm();
    void on_event(ndi::error_code error);

    std::shared_ptr<Adapter> adapter_;
    ndi::CompletionQueue queue_;
    std::optional<ndi::Notify> armed_;
    IntrusiveList<Call> for_completions_;
    IntrusiveList<Call> for_errors_;
};

class Srq : public Object, public ndcm_srq {
public:
    static constexpr const char* noun = "shared receive queue";

    Srq(Pd& pd, std::uint32_t depth, std::uint32_t max_sge, std::uint32_t threshold);

    [[nodiscard]] ndi::SharedReceiveQueue& queue() { return queue_; }
    [[nodiscard]] Adapter& adapter() const { return pd_->adapter(); }

    /// 0 keeps a setting.
    void modify(std::uint32_t depth, std::uint32_t threshold);

    /// Ends once fewer receives than the threshold are posted.
    void notify(Call& call);

    void cancel() override;

private:
    void arm();
    void on_low(ndi::error_code error);

    std::shared_ptr<Pd> pd_;
    ndi::SharedReceiveQueue queue_;
    std::uint32_t threshold_;
    IntrusiveList<Call> waiting_;
};

/// How many elements a request may have on a queue that was made for `wanted`. ND lets a provider
/// grant more, and clients rely on it.
[[nodiscard]] std::size_t granted_sge(std::uint32_t wanted, std::uint32_t limit);

} // namespace ndcm::ioctl
