#include <ndi/cm/tracing.hpp>

#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>

#include <cstdio>

namespace ndcm::ndi::cm {
namespace {

constexpr std::size_t most_waiting = 16'384;

/// The Tracer that this thread is in.
constinit thread_local const Tracer* own_tracer = nullptr;

TraceLevel level_of(TraceCode code)
{
    switch (code) {
    case TraceCode::message_sent:
    case TraceCode::message_received:
    case TraceCode::qp_moved:
    case TraceCode::path: break;
    case TraceCode::established:
    case TraceCode::closed: return TraceLevel::info;
    case TraceCode::refused:
    case TraceCode::handshake_failed:
    case TraceCode::entries_lost: return TraceLevel::warning;
    case TraceCode::connection_failed: return TraceLevel::error;
    }
    return TraceLevel::debug;
}

/// Draws the ladder on the standard error, with the two ends after each line.
Tracer printer()
{
    return [start = std::optional<cep::Time>{}](const TraceEvent& event) mutable {
        try {
            const std::string head = start ? "" : cep::draw_ladder_head() + '\n';
            start = start.value_or(event.time);
            const std::string text =
                fmt::format("{}{} {} {}\n", head, cep::draw(event.rung, event.time - *start),
                            event.local, event.peer);
            std::fputs(text.c_str(), stderr);
        } catch (const std::bad_alloc&) {
            os::release_reserve();
        }
    };
}

} // namespace

void Tracing::set(Tracer tracer, TraceLevel least)
{
    auto other = tracer ? std::make_shared<const Tracer>(std::move(tracer)) : nullptr;
    {
        const Locked held{reactor_};
        is_chosen_ = true;
        least_ = least;
        tracer_.swap(other);
    }
    if (other && other.get() != own_tracer) running_.wait(other.get());
}

void Tracing::apply_environment()
{
    if (!is_chosen_ && is_switched_on("NDCM_TRACE"))
        tracer_ = std::make_shared<const Tracer>(printer());
    is_chosen_ = true;
}

bool Tracing::wants_level(TraceCode code) const
{
    const TraceLevel level = level_of(code);
    return (tracer_ && level >= least_) || (level >= TraceLevel::info && is_simulated_);
}

void Tracing::push(TraceCode code, cep::Side side, const cep::Path& ends, std::string text,
                   error_code error)
{
    const bool received = code == TraceCode::message_received;
    const bool is_message = received || code == TraceCode::message_sent;
    TraceEvent event{.rung = {is_message ? cep::Rung::Kind::message : cep::Rung::Kind::remark,
                              received ? opposite(side) : side, std::move(text)},
                     .received = received,
                     .local = ends.local,
                     .peer = ends.remote,
                     .level = level_of(code),
                     .code = code,
                     .error = error,
                     .time = reactor_.now()};
    if (event.level >= TraceLevel::info) reactor_.machine().record(event);
    if (!tracer_ || event.level < least_) return;

    if (waiting_.size() < most_waiting) {
        waiting_.push_back(std::move(event));
    } else {
        ++lost_;
    }
    if (!std::exchange(is_delivering_, true)) schedule_();
}

void Tracing::deliver()
{
    for (;;) {
        std::shared_ptr<const Tracer> tracer; // It may own anything, so it goes without the lock.
        std::list<TraceEvent> next;
        {
            const Locked held{reactor_};
            if (const std::size_t lost = waiting_.empty() ? std::exchange(lost_, 0) : 0) {
                add(TraceCode::entries_lost, cep::Side::active, {},
                    [&] { return fmt::format("{} trace entries were lost", lost); });
            }
            if (!tracer_) waiting_.clear();
            is_delivering_ = !waiting_.empty();
            if (!is_delivering_) return;
            next.splice(next.end(), waiting_, waiting_.begin());
            tracer = tracer_;
            running_ = tracer.get();
        }
        const Tracer* const outer = std::exchange(own_tracer, tracer.get());
        [&]() noexcept { (*tracer)(next.front()); }();
        own_tracer = outer;
        tracer.reset();
        running_ = nullptr;
        running_.notify_all();
    }
}

void Tracing::on_fork()
{
    waiting_.clear();
    is_delivering_ = false;
    running_ = nullptr;
}

} // namespace ndcm::ndi::cm
