// Waking a process takes longer than all the rest of a handshake on loopback. So after each of its
// messages the executor is kept awake for a moment, and meanwhile our own can wait for company.
#pragma once

#include <ndi/roce/train.hpp>

namespace ndcm::ndi::roce {

class Vigil : detail::Pinned {
public:
    Vigil(detail::Runtime& runtime, Train& train, std::function<void()> on_end);

    /// Begins or prolongs it, for a message to `endpoint` that has come through `socket`.
    void on_message(cep::CommId endpoint, const std::shared_ptr<Socket>& socket);

    /// Keeps the initiators' socket open meanwhile, for the next connect.
    void keep(std::shared_ptr<Socket> socket) { kept_ = std::move(socket); }

    /// One of our messages is in the Train. In a burst it waits for others, for a few turns of the
    /// executor. Unless it `awaits_answer`, a handler may take it for sent, and so it leaves before
    /// any that is posted from now on.
    void on_boarded(bool awaits_answer);

    /// Whether it has just read a message that is most likely alone.
    [[nodiscard]] bool has_lone_message() const
    {
        return looking_ && quiet_turns_ == 0 && !sees_burst();
    }

    /// Ends it now.
    void end();

private:
    static constexpr int burst = 8;

    [[nodiscard]] bool sees_burst() const { return hold_ && overlaps_ >= burst; }
    void on_turn();
    [[nodiscard]] bool spin();

    detail::Runtime& runtime_;
    Train& train_;
    std::function<void()> on_end_;
    detail::Errand errand_;
    std::optional<detail::Hold> hold_; // Or each pause between two connects would stop the watches.
    std::weak_ptr<Socket> heard_on_;
    std::shared_ptr<Socket> kept_;
    std::array<cep::CommId, 2> latest_{};
    int overlaps_ = 0; // Up with each message that shows handshakes overlapping, and else down.
    bool looking_ = false;
    int quiet_turns_ = 0;
    int boarded_ = 0;
    int turns_to_wait_ = 0;
    cep::Time until_;
    cep::Time crowded_until_;
};

} // namespace ndcm::ndi::roce
