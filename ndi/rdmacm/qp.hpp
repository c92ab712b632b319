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
    /// True if act_on_completions() must follow.
    [[nodiscard]] bool on_completion(const ibv_wc& entry)
    {
        // The short path. With no read and no bounce buffer under way, there is only retiring.
        const bool is_ours = entry.wr_id >= sends().first() && entry.wr_id < submitted_;
        if (entry.status != IBV_WC_SUCCESS || !is_ours || reads_ != 0 || bounced_ != 0 || halted_)
            return on_any_completion(entry);
        while (sends().first() <= entry.wr_id) retire_succeeded();
        return holding_back_ || is_draining_;
    }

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

    // qp_post.cpp
    [[nodiscard]] bool must_wait(const Request& request) const;
    [[nodiscard]] bool may_go_unsignalled(const Request& request) const;
    void submit_chain(Request& first);
    [[nodiscard]] ibv_sge* describe(const Request& request, ibv_send_wr& work, ibv_sge* room);
    void submit_bind(const Request& request);
    void post_to_device(ibv_send_wr& first, std::uint64_t end);
    void on_refused(ibv_send_wr& refused, int error);
    void hold_back_or_fail();
    void schedule_poll();

    // qp.cpp
    [[nodiscard]] bool on_any_completion(const ibv_wc& entry);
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

    [[nodiscard]] bool has(Quirk quirk) const { return driver_.has(quirk); }
    [[nodiscard]] Cq& send_cq() const { return static_cast<Cq&>(*parts().send_cq); }
    [[nodiscard]] Cq& receive_cq() const { return static_cast<Cq&>(*parts().receive_cq); }
    [[nodiscard]] Bounce& bounce_of(std::uint64_t serial)
    {
        return bounces_[serial % bounces_.size()];
    }

    const Driver driver_ = device().traits().driver;
    Pd& pd_;
    Receives own_receives_;
    std::vector<Bounce> bounces_;
    std::size_t own_inline_ = 0;         // What the device has granted.
    std::uint64_t submitted_ = 0;        // The first request that the device does not have.
    std::uint64_t sent_ = 0;             // Before it, all but the reads have succeeded.
    std::size_t reads_ = 0;              // With atomics, that the device has,
    std::size_t bounced_reads_ = 0;      // and of those.
    std::size_t bounced_ = 0;            // Requests of any kind that have a bounce buffer.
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
