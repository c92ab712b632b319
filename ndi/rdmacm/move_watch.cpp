#include <ndi/rdmacm/move_watch.hpp>

namespace ndcm::ndi::rdmacm {

MoveWatch::MoveWatch(detail::Runtime& runtime, const Address& local,
                     const std::function<void()>& on_moved)
    : watch_{runtime, channel_->fd, [this, on_moved] {
                 const std::optional<Event> event = next_event(channel_);
                 if (event && event->type == RDMA_CM_EVENT_ADDR_CHANGE) std::function{on_moved}();
             }}
{
    bind_id(id_, local);
}

} // namespace ndcm::ndi::rdmacm
