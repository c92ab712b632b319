// librdmacm's calls for channels, events and the life of an id.
#include <compat/verbs/cm/id.hpp>

using namespace ndcm::compat::verbs;
using namespace ndcm::compat::verbs::cm;
using ndcm::ndi::locked;
using ndcm::ndi::Locked;

namespace {

/// Null makes a new one, for a synchronous id.
std::shared_ptr<Channel> channel_for_id(rdma_event_channel* channel)
{
    if (channel == nullptr) return std::make_shared<Channel>(Library::get());
    auto& ours = static_cast<Channel&>(*channel);
    ours.library.check_not_inherited();
    return ours.shared_from_this();
}

/// With a QP of the id's own, fetching the reply completes the handshake.
void take_reply(Id& id, Event& event)
{
    const auto complete = [&] {
        locked(id)->complete();
        const bool has_moved = move_qp(id, {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS});
        const int error = errno;
        locked(id)->finish_moves(has_moved);
        require(has_moved, "the QP cannot be moved", error);
    };
    event.status = to_minus_one(complete);
    event.event = event.status == 0 ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_CONNECT_ERROR;
}

/// Null if there is none.
Event* fetch(Channel& channel)
{
    std::unique_lock held{channel.library};
    Event* const event = channel.take().release();
    if (event == nullptr) return nullptr;
    event->owner->on_fetched(*event);
    held.unlock();

    Id& id = id_of(event->id);
    if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE && id.qp != nullptr) take_reply(id, *event);
    if (event->event == RDMA_CM_EVENT_REJECTED) std::ignore = move_qp(id, {IBV_QPS_ERR});
    if (event->listen_id != nullptr && event->owner->is_synchronous &&
        rdma_migrate_id(&id, nullptr) != 0) {
        const int error = errno;
        rdma_destroy_id(&id);
        rdma_ack_cm_event(event);
        refuse(error, "cannot make a channel for the request");
    }
    return event;
}

void acknowledge_last_event(Id& id)
{
    if (id.event != nullptr) rdma_ack_cm_event(std::exchange(id.event, nullptr));
}

} // namespace

int ndcm::compat::verbs::cm::await_result(rdma_cm_id* id)
{
    Id& ours = id_of(id);
    if (!ours.is_synchronous) return 0;
    acknowledge_last_event(ours);
    if (rdma_get_cm_event(id->channel, &id->event) != 0) return -1;
    const int status = id->event->status;
    if (status == 0) return 0;
    errno = id->event->event == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED : std::abs(status);
    return -1;
}

rdma_event_channel* rdma_create_event_channel()
{
    rdma_event_channel* made = nullptr;
    to_minus_one([&] {
        const std::shared_ptr<Channel> channel = channel_for_id(nullptr);
        channel->programs = channel;
        made = channel.get();
    });
    return made;
}

void rdma_destroy_event_channel(rdma_event_channel* channel)
{
    to_minus_one([&] {
        auto& ours = static_cast<Channel&>(required(channel));
        const Locked held{ours.library};
        std::ignore = std::exchange(ours.programs, nullptr);
    });
}

int rdma_get_cm_event(rdma_event_channel* channel, rdma_cm_event** event)
{
    // Another thread may destroy the channel while this one waits.
    std::shared_ptr<Channel> ours;
    if (to_minus_one([&] {
            required(event);
            ours = channel_for_id(&required(channel));
        }) != 0)
        return -1;

    Event* fetched = nullptr;
    while (to_minus_one([&] { fetched = fetch(*ours); }) == 0) {
        if (fetched == nullptr && !ours->wait()) break;
        if (fetched == nullptr) continue;
        *event = fetched;
        return 0;
    }
    return -1;
}

int rdma_ack_cm_event(rdma_cm_event* event)
{
    return to_minus_one([&] {
        const std::unique_ptr<Event> ours{&static_cast<Event&>(required(event))};
        const Locked held{ours->owner->library()}; // The id may be gone once that is released.
        ours->owner->on_acknowledged();
    });
}

int rdma_create_id(rdma_event_channel* channel, rdma_cm_id** id, void* context, rdma_port_space ps)
{
    return to_minus_one([&] {
        require(ps != RDMA_PS_UDP && ps != RDMA_PS_IPOIB && ps != RDMA_PS_IB,
                "only RDMA_PS_TCP is supported", EOPNOTSUPP);
        require(ps == RDMA_PS_TCP, "there is no such port space");
        required(id);
        const std::shared_ptr<Channel> events = channel_for_id(channel);
        const Locked held{events->library};
        auto made = std::make_unique<Id>(events, context);
        made->is_synchronous = channel == nullptr;
        *id = made.release();
    });
}

int rdma_destroy_id(rdma_cm_id* id)
{
    return to_minus_one([&] {
        Id& ours = static_cast<Id&>(required(id)); // It may be inherited.
        acknowledge_last_event(ours);
        const Locked held{ours.library()};
        ours.close();
        ours.await_acknowledgements();
        delete &ours;
    });
}

int rdma_migrate_id(rdma_cm_id* id, rdma_event_channel* channel)
{
    return to_minus_one([&] {
        Id& ours = id_of(id);
        require(channel != nullptr || !ours.is_synchronous, "the id is synchronous already");
        std::shared_ptr<Channel> events = channel_for_id(channel);
        if (ours.is_synchronous) acknowledge_last_event(ours);
        const Locked held{ours};
        ours.is_synchronous = channel == nullptr;
        ours.move_to(std::move(events));
        ours.await_acknowledgements();
    });
}

int rdma_get_request(rdma_cm_id* listen, rdma_cm_id** id)
{
    if (to_minus_one([&] {
            require(id_of(listen).is_synchronous, "the id is not synchronous");
            required(id);
            acknowledge_last_event(id_of(listen));
        }) != 0)
        return -1;
    rdma_cm_event* event = nullptr;
    if (rdma_get_cm_event(listen->channel, &event) != 0) return -1;

    const int result = to_minus_one([&] {
        require(event->event == RDMA_CM_EVENT_CONNECT_REQUEST, "the next event is no request");
        if (std::optional<ibv_qp_init_attr> wanted = id_of(listen).qp_for_requests)
            require_success(rdma_create_qp(event->id, listen->pd, &*wanted) == 0);
        *id = event->id;
    });
    (result == 0 ? event->id : listen)->event = event;
    return result;
}

ibv_context** rdma_get_devices(int* num_devices)
{
    ibv_context** list = nullptr;
    to_minus_one([&] { list = new ibv_context*[2]{Library::get().verbs, nullptr}; });
    if (num_devices != nullptr) *num_devices = list != nullptr ? 1 : 0;
    return list;
}

void rdma_free_devices(ibv_context** list)
{
    delete[] list;
}
