#include <ioctl/objects/queues.hpp>

namespace ndcm::ioctl {
namespace {

/// Clients make a completion queue smaller than the queues that feed it, and then flush those.
std::size_t capacity_for(const Adapter& adapter, std::uint32_t depth)
{
    require_size("a completion queue's depth", depth, 1,
                 adapter.limits().max_completion_queue_depth);
    return std::min(std::size_t{2} * depth + 256, adapter.info().can.max_completions);
}

std::size_t shared_depth(const Adapter& adapter, std::uint32_t depth)
{
    require(adapter.info().can.shared_receive_queues, NDCM_STATUS_NOT_SUPPORTED,
            "this device has no shared receive queues");
    require_size("a shared receive queue's depth", depth, 1,
                 adapter.limits().max_shared_receive_queue_depth);
    return depth;
}

ndi::Notify kind_of(std::uint32_t type)
{
    switch (type) {
    case NDCM_NOTIFY_ERRORS: return ndi::Notify::errors;
    case NDCM_NOTIFY_ANY: return ndi::Notify::any;
    case NDCM_NOTIFY_SOLICITED: return ndi::Notify::solicited;
    default: fail(NDCM_STATUS_INVALID_PARAMETER, "the type of a notify must be 0, 1 or 2");
    }
}

} // namespace

std::size_t granted_sge(std::uint32_t wanted, std::uint32_t limit)
{
    require_size("the number of elements", wanted, 0, limit);
    return std::min(std::max(wanted, 4U), limit);
}

Cq::Cq(Adapter& adapter, std::uint32_t depth)
    : adapter_{share(adapter)}, queue_{adapter.device(), capacity_for(adapter, depth)}
{}

void Cq::resize(std::uint32_t depth)
{
    const std::size_t capacity = capacity_for(*adapter_, depth);
    require(queue_.size() <= depth, NDCM_STATUS_BUFFER_OVERFLOW,
            "the queue holds more completions than that");
    queue_.resize(capacity);
}

void Cq::notify(std::uint32_t type, Call& call)
{
    const ndi::Notify wanted = kind_of(type);
    // What a cancelled call has armed must not wake a narrower one.
    if (for_completions_.empty() && armed_ > wanted) disarm();
    arm(wanted);
    (wanted == ndi::Notify::errors ? for_errors_ : for_completions_).push_back(call);
}

void Cq::end_calls(ndcm_status status, std::string_view cause)
{
    disarm();
    for_errors_.merge(for_completions_, std::mem_fn(&Call::is_older_than));
    finish_all(for_errors_, status, cause);
}

void Cq::arm(ndi::Notify kind_wanted)
{
    if (armed_ >= kind_wanted) return;
    disarm();
    queue_.async_wait(kind_wanted, then(&Cq::on_event));
    armed_ = kind_wanted;
}

void Cq::disarm()
{
    if (!std::exchange(armed_, std::nullopt)) return;
    drop_handlers();
    queue_.cancel();
}

void Cq::on_event(ndi::error_code error)
{
    armed_.reset();
    if (error) return end_calls(status_of(error), error.message());
    finish_all(for_completions_, NDCM_STATUS_SUCCESS);
    if (!for_errors_.empty()) arm(ndi::Notify::errors);
}

Srq::Srq(Pd& pd, std::uint32_t depth, std::uint32_t max_sge, std::uint32_t threshold)
    : pd_{share(pd)},
      queue_{pd.domain(), shared_depth(pd.adapter(), depth),
             granted_sge(max_sge, pd.adapter().limits().max_receive_sge)},
      threshold_{threshold}
{}

void Srq::modify(std::uint32_t depth, std::uint32_t threshold)
{
    if (depth != 0) {
        require(queue_.size() <= shared_depth(pd_->adapter(), depth), NDCM_STATUS_BUFFER_OVERFLOW,
                "the queue holds more receives than that");
        queue_.resize(depth);
    }
    if (threshold == 0) return;
    threshold_ = threshold;
    if (!waiting_.empty()) arm();
}

void Srq::notify(Call& call)
{
    if (waiting_.empty()) arm();
    waiting_.push_back(call);
}

void Srq::cancel()
{
    drop_handlers();
    queue_.cancel();
    finish_all(waiting_, NDCM_STATUS_CANCELLED);
}

void Srq::arm()
{
    drop_handlers();
    queue_.cancel();
    queue_.async_wait_below(threshold_, then(&Srq::on_low));
}

void Srq::on_low(ndi::error_code error)
{
    finish_all(waiting_, status_of(error));
}

} // namespace ndcm::ioctl
