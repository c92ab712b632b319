// An application that polls for each message and answers it at once is in a rally. Its ACKs can
// then ride behind its answers, and no other thread need wake for its packets.
//
// It may stop at any time, and never call us again. So a thread minds the rally while it lasts.
#pragma once

#include <ndi/detail/runtime.hpp>

#include <atomic>

namespace ndcm::ndi::roce {

class Rally : detail::Pinned {
public:
    /// `on_change` is called under the lock when one begins or ends, perhaps on another thread.
    Rally(detail::Runtime& runtime, std::function<void()> on_change)
        : runtime_{runtime}, on_change_{std::move(on_change)}
    {}

    [[nodiscard]] bool is_on() const { return on_; }

    /// Whether the application is about to answer a message.
    [[nodiscard]] bool expects_answer() const { return on_ && message_at_; }

    /// A receive has completed.
    void on_message() { message_at_ = detail::now(); }

    /// The application has posted a request.
    void on_post();

    /// It has polled again instead.
    void on_poll()
    {
        if (on_) message_at_.reset();
    }

    /// Something waits rather than polls.
    void interrupt();

private:
    enum class Minder : std::uint8_t { none, coming, present };

    void call_minder();
    void begin_if_minded();
    void mind();

    detail::Runtime& runtime_;
    std::function<void()> on_change_;
    std::optional<cep::Time> message_at_; // Until it is answered.
    int prompt_answers_ = 0;
    std::atomic<std::uint32_t> strokes_ = 0; // The minder reads it without the lock.
    Minder minder_ = Minder::none;
    bool on_ = false;
};

} // namespace ndcm::ndi::roce
