// An id's life, and its events.
#include <compat/verbs/cm/id.hpp>

namespace ndcm::compat::verbs::cm {

Id::Id(std::shared_ptr<Channel> its_events, void* its_context)
    : rdma_cm_id{.channel = its_events.get(),
                 .context = its_context,
                 .ps = RDMA_PS_TCP,
                 .qp_type = IBV_QPT_RC},
      library_{its_events->library},
      events_{std::move(its_events)}
{
    library_.ids.push_back(*this);
}

Id::~Id() // NOLINT(bugprone-exception-escape): a close reports what it meets.
{
    close();
}

void Id::close()
{
    listener_.reset();
    socket_.reset();
    if (port_) library_.ports.erase(*std::exchange(port_, std::nullopt));
    drop_route();
    if (connection_) {
        connection_->set_owner(nullptr);
        connection_->handle(cep::Destroy{});
    }
    repeat_.stop();
    timewait_.stop();
    std::ignore = events_->withdraw(*this); // This rejects a listener's requests.
}

std::unique_ptr<Event> Id::make_event(rdma_cm_event_type type, int status)
{
    auto made = std::make_unique<Event>();
    made->id = made->owner = this;
    made->event = type;
    made->status = status;
    return made;
}

void Id::move_to(std::shared_ptr<Channel> other)
{
    for (std::unique_ptr<Event>& waiting : events_->withdraw(*this)) other->add(std::move(waiting));
    events_ = std::move(other);
    channel = events_.get();
}

void Id::on_fetched(Event& fetched)
{
    ++unacknowledged_;
    if (!fetched.request) return;
    // The listener may have moved, or have got another context, since the request came.
    Id& request = *fetched.request.release();
    request.move_to(events_);
    request.context = context;
    --waiting_requests_;
    listener_->on_ready();
}

void Id::on_acknowledged()
{
    if (--unacknowledged_ == 0) library_.acknowledged.notify_all();
}

void Id::await_acknowledgements()
{
    library_.acknowledged.wait(library_, [this] { return unacknowledged_ == 0; });
}

} // namespace ndcm::compat::verbs::cm
