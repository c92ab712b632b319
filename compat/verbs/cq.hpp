// Completion queues and their channels.
#pragma once

#include <compat/verbs/context.hpp>
#include <ndi/verbs/cq.hpp>

namespace ndcm::compat::verbs {

class CompChannel final : public ibv_comp_channel, public Object {
public:
    explicit CompChannel(Context& owner) : ibv_comp_channel{.context = &owner.context}
    {
        fd = events.descriptor();
    }

    static CompChannel& of(ibv_comp_channel* channel)
    {
        return static_cast<CompChannel&>(required(channel));
    }

    EventQueue events;
};

/// An ibv_cq_ex starts with the members of an ibv_cq, so every CQ is both.
class Cq final : public ibv_cq_ex, public Object, ndi::verbs::CqObserver {
public:
    Cq(Context& owner, const ibv_cq_init_attr_ex& attr);
    ~Cq() override { locked(*core_)->set_observer(nullptr); }

    static Cq& of(ibv_cq* cq) { return of(reinterpret_cast<ibv_cq_ex*>(cq)); }
    static Cq& of(ibv_cq_ex* cq) { return static_cast<Cq&>(required(cq)); }
    [[nodiscard]] ibv_cq* plain() { return ibv_cq_ex_to_cq(this); }

    [[nodiscard]] const std::shared_ptr<ndi::verbs::Cq>& core() const
    {
        check_not_inherited();
        return core_;
    }
    [[nodiscard]] Event& overflow_event() { return overflow_; }

    /// How many it has filled in. Throws EOVERFLOW once, after the last that was not lost.
    [[nodiscard]] std::size_t poll(std::span<ibv_wc> out);
    void arm(bool solicited_only);
    void acknowledge(unsigned events);
    void resize(int entries);
    void settle() override;

    // For the extended calls
    std::mutex polling; // Held from start_poll to end_poll.
    ibv_wc current{};

private:
    void on_completion(bool is_solicited) noexcept override;
    void on_overflow() noexcept override { overflow_.raise(); }
    [[nodiscard]] std::size_t take(std::span<ibv_wc> out);

    std::shared_ptr<ndi::verbs::Cq> core_;
    std::optional<Use<CompChannel>> channel_;
    std::optional<Event> completion_; // If it has a channel.
    Event overflow_;
    std::atomic<bool> must_report_overflow_ = false;
    std::optional<ndi::Notify> armed_; // Under the queue's lock.
};

/// Fills in the polling calls of an extended CQ.
void add_extended_calls(ibv_cq_ex& cq);

} // namespace ndcm::compat::verbs
