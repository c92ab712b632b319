#include <ndi/rdmacm/async_events.hpp>

#include <ndi/rdmacm/qp.hpp>

#include <fmt/format.h>
#include <poll.h>

namespace ndcm::ndi::rdmacm {
namespace {

bool is_of_qp(ibv_event_type type)
{
    constexpr std::array types{IBV_EVENT_QP_FATAL,      IBV_EVENT_QP_REQ_ERR,
                               IBV_EVENT_QP_ACCESS_ERR, IBV_EVENT_COMM_EST,
                               IBV_EVENT_SQ_DRAINED,    IBV_EVENT_PATH_MIG,
                               IBV_EVENT_PATH_MIG_ERR,  IBV_EVENT_QP_LAST_WQE_REACHED};
    return std::ranges::count(types, type) != 0;
}

bool is_of_our_object(const ibv_async_event& event)
{
    const ibv_event_type type = event.event_type;
    if (is_of_qp(type)) return event.element.qp->qp_context == our_mark();
    if (type == IBV_EVENT_CQ_ERR) return event.element.cq->cq_context == our_mark();
    return (type == IBV_EVENT_SRQ_ERR || type == IBV_EVENT_SRQ_LIMIT_REACHED) &&
           event.element.srq->srq_context == our_mark();
}

} // namespace

void* our_mark()
{
    static char mark = 0;
    return &mark;
}

AsyncEvents::AsyncEvents(Hardware& hardware, ibv_context& context)
    : hardware_{hardware}, context_{&context}, read_soon_{hardware.runtime(), [this] { read(); }}
{
    make_non_blocking(context.async_fd);
    watch_.emplace(hardware.runtime(), context.async_fd, [this] { read(); });
}

void AsyncEvents::close()
{
    watch_.reset();
    read_soon_.stop();
    kept_.clear();
    context_ = nullptr;
}

void AsyncEvents::read()
{
    const auto keep_alive = hardware_.shared_from_this();
    while (!kept_.empty() || take_one()) {
        const Kept next = kept_.front();
        kept_.pop_front();
        act_on(next);
    }
}

/// An object cannot be destroyed before its event is acknowledged, so only here is it safe to read.
bool AsyncEvents::take_one()
{
    Kept kept{};
    if (context_ == nullptr || ibv_get_async_event(context_, &kept.event) != 0) return false;
    kept.is_ours = is_of_our_object(kept.event);
    if (is_of_qp(kept.event.event_type)) kept.qp_number = kept.event.element.qp->qp_num;
    ibv_ack_async_event(&kept.event);

    if (kept.is_ours && kept.event.event_type == IBV_EVENT_QP_LAST_WQE_REACHED) {
        has_seen_last_receive_ = true;
        const auto qp = hardware_.qps.find(kept.qp_number);
        if (qp != hardware_.qps.end()) qp->second->on_last_receive();
    }
    kept_.push_back(kept);
    return true;
}

void AsyncEvents::await_last_receive(const bool& has_come)
{
    using std::chrono::milliseconds;
    // Some drivers never raise the event, and each QP would then cost the whole time.
    if (context_ == nullptr || (has_waited_in_vain_ && !has_seen_last_receive_)) return;

    const cep::Time limit = detail::now() + milliseconds{100};
    while (!has_come && detail::now() < limit) {
        if (take_one()) continue;
        pollfd readable{context_->async_fd, POLLIN};
        const auto left = std::chrono::ceil<milliseconds>(limit - detail::now());
        poll(&readable, 1, std::max(static_cast<int>(left.count()), 0));
    }
    while (!has_come && take_one()) {
    } // The process may have been stopped meanwhile.
    has_waited_in_vain_ = !has_come;
    if (!kept_.empty()) read_soon_.set(detail::now());
}

void AsyncEvents::forget(const ibv_qp* qp)
{
    std::erase_if(kept_, [&](const Kept& kept) {
        return kept.is_ours && is_of_qp(kept.event.event_type) && kept.event.element.qp == qp;
    });
}

void AsyncEvents::forget(const ibv_cq* cq)
{
    std::erase_if(kept_, [&](const Kept& kept) {
        return kept.event.event_type == IBV_EVENT_CQ_ERR && kept.event.element.cq == cq;
    });
}

void AsyncEvents::act_on(const Kept& kept)
{
    const ibv_async_event& event = kept.event;
    const ibv_event_type type = event.event_type;
    if (type == IBV_EVENT_DEVICE_FATAL) return hardware_.remove();
    if (type == IBV_EVENT_PORT_ERR || type == IBV_EVENT_PORT_ACTIVE) {
        return hardware_.on_port_change(static_cast<std::uint8_t>(event.element.port_num),
                                        type == IBV_EVENT_PORT_ACTIVE);
    }

    if (!kept.is_ours) {
        for (detail::Observer& observer : hardware_.observers()) {
            observer.on_event({AdapterEvent::Kind::native,
                               fmt::format("{}: {}", hardware_.name(), ibv_event_type_str(type)),
                               std::make_shared<ibv_async_event>(event)});
        }
    }
    if (is_of_qp(type)) return act_on_qp(kept);
    if (type != IBV_EVENT_CQ_ERR || !kept.is_ours) return;
    if (const auto cq = hardware_.cqs.find(event.element.cq); cq != hardware_.cqs.end())
        cq->second->on_overrun();
}

void AsyncEvents::act_on_qp(const Kept& kept)
{
    QpBase* qp = nullptr;
    if (const auto ours = hardware_.qps.find(kept.qp_number); ours != hardware_.qps.end()) {
        qp = ours->second;
    } else if (const auto attached = hardware_.attached.find(kept.qp_number);
               attached != hardware_.attached.end()) {
        qp = attached->second;
    }
    if (qp == nullptr || qp->handle().get() != kept.event.element.qp) return;

    const ibv_event_type type = kept.event.event_type;
    if (type == IBV_EVENT_COMM_EST) return qp->report_data();
    if (type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_QP_REQ_ERR ||
        type == IBV_EVENT_QP_ACCESS_ERR)
        qp->on_error_event(type);
}

} // namespace ndcm::ndi::rdmacm
