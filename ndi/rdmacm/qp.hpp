#pragma once

#include <ndi/rdmacm/cq.hpp>
#include <ndi/rdmacm/qp_base.hpp>
#include <ndi/rdmacm/receives.hpp>

namespace ndcm::ndi::rdmacm {

/// A verbs QP of our own, which takes requests.
class Qp final : public QpBase, public TaggedHook<Cq> {
public:
    Qp(SourceAddress& source, verbs::QpParts parts);
    ~Qp() override;

    /// Retires what `entry` ends. It calls nothing that could poll, as its queue is being drained.
    void on_completion(const ibv_wc& entry);

    /// Goes on posting, reports first data, or fails.
    void act_on_completions();

    void on_port_down();
    void look_for_failure() override;
    bool drain_sends() override;

private:
    void on_close() override;
    void on_timer() override;
    void on_error_event(ibv_event_type type) override;
    error_code prepare(std::uint64_t serial) override;
    error_code submit(Receives::Slot slot) override
    {
        return own_receives_.submit(slot, handle().get());
    }
    void advance() override;
    void halt() override;

    [[nodiscard]] bool must_wait(const Request& request) const;
    [[nodiscard]] Status submit_next(const Request& request);
    [[nodiscard]] Status post_to_device(ibv_send_wr& work);
    void on_request_done(const ibv_wc& entry);
    [[nodiscard]] Status true_status(const Request& request, Status reported) const;
    void on_receive_done(const ibv_wc& entry);
    void retire_oldest(Status status, std::uint32_t vendor_error);
    void on_stopped_by_device();
    void read_last_events();
    void fail_for_port();
    void fail_unexplained(std::string_view guess);
    void fail_for(Status cause);
    void create();
    void reset();
    void poll_cqs();
    void schedule_poll();

    [[nodiscard]] bool has(Quirk quirk) const { return device().has(quirk); }
    [[nodiscard]] Cq& send_cq() const { return static_cast<Cq&>(*parts().send_cq); }
    [[nodiscard]] Cq& receive_cq() const { return static_cast<Cq&>(*parts().receive_cq); }
    [[nodiscard]] Bounce& bounce_of(std::uint64_t serial)
    {
        return bounces_[serial % bounces_.size()];
    }

    Pd& pd_;
    Receives own_receives_;
    std::vector<Bounce> bounces_;
    std::size_t own_inline_ = 0;         // What the device has granted.
    std::uint64_t submitted_ = 0;        // The first request that the device does not have.
    std::uint64_t sent_ = 0;             // Before it, all but the reads have succeeded.
    std::size_t reads_ = 0;              // With atomics, that the device has,
    std::size_t bounced_reads_ = 0;      // and of those.
    std::optional<Status> post_failure_; // Of the next request, which fails when it is the oldest.
    bool has_sent_ = false;
    bool is_draining_ = false;
    bool has_asked_ = false; // The read that drains is posted.
    bool holding_back_ = false;
    bool has_received_ = false;
    bool has_error_ = false;
    bool has_failed_request_ = false;
    bool halted_ = false;
    std::uint8_t port_number_;
};

} // namespace ndcm::ndi::rdmacm
