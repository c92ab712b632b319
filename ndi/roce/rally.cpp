#include <ndi/roce/rally.hpp>

#include <thread>

namespace ndcm::ndi::roce {
namespace {

/// So many answers in a row, each within so long, make a rally.
constexpr int answers_to_begin = 32;
constexpr std::chrono::microseconds prompt{500};

/// A rally ends within two of these of its last answer.
constexpr std::chrono::milliseconds glance{2};

} // namespace

void Rally::on_post()
{
    const auto message_at = std::exchange(message_at_, std::nullopt);
    if (!message_at) return;
    if (on_) {
        strokes_.fetch_add(1, std::memory_order_relaxed);
        return;
    }

    prompt_answers_ = detail::now() - *message_at < prompt ? prompt_answers_ + 1 : 0;
    if (prompt_answers_ >= answers_to_begin && minder_ == Minder::none) call_minder();
    begin_if_minded();
}

void Rally::begin_if_minded()
{
    if (prompt_answers_ < answers_to_begin || minder_ != Minder::present) return;
    on_ = true;
    on_change_();
}

void Rally::call_minder()
{
    minder_ = Minder::coming;
    try {
        std::thread{[this, weak = runtime_.weak_from_this()] {
            if (const auto keeps_us = weak.lock()) mind();
        }}.detach();
    } catch (const std::exception&) { // No thread, so no rally. The post has succeeded.
        minder_ = Minder::none;
        prompt_answers_ = 0;
    }
}

void Rally::interrupt()
{
    prompt_answers_ = 0;
    if (std::exchange(on_, false)) on_change_();
}

void Rally::mind()
{
    auto held = runtime_.lock();
    minder_ = Minder::present;
    begin_if_minded();
    held.unlock();

    std::uint32_t seen = 0;
    do {
        seen = strokes_.load(std::memory_order_relaxed);
        std::this_thread::sleep_for(glance);
    } while (strokes_.load(std::memory_order_relaxed) != seen);

    held.lock();
    minder_ = Minder::none;
    interrupt();
}

} // namespace ndcm::ndi::roce
