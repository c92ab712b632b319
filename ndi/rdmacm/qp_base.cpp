#include <ndi/rdmacm/qp_base.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/qp_attr.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

/// Up to RTS, both have InfiniBand's numbers.
cep::QpState from_verbs(ibv_qp_state state)
{
    return state <= IBV_QPS_RTS ? static_cast<cep::QpState>(state) : cep::QpState::error;
}

} // namespace

QpBase::QpBase(SourceAddress& source, verbs::QpParts parts)
    : verbs::Qp{source, std::move(parts)}, context_{source.context()}
{}

QpBase::QpBase(SourceAddress& source, ibv_qp& qp)
    : QpBase{source, {.send_depth = 0, .receive_depth = 0, .max_buffers = 0, .max_inline = 0}}
{
    context_.check_present();
    const std::string_view owner = ibv_get_device_name(qp.context->device);
    if (owner != device().name())
        base::fail(Errc::bad_argument, "the ibv_qp is on {}, and the connection on {}", owner,
                   device().name());
    adopt({std::shared_ptr<ibv_qp>{}, &qp}); // This pointer owns nothing.
    if (qp.qp_type != IBV_QPT_RC || QpBase::query().state > cep::QpState::init)
        base::fail(Errc::bad_argument,
                   "the ibv_qp must be reliable-connected, and in RESET or INIT");
}

void QpBase::adopt(std::shared_ptr<ibv_qp> qp)
{
    qp_ = std::move(qp);
    address_ = qp_.get();
    set_identity({.qpn = cep::Qpn{qp_->qp_num}, .srq = qp_->srq != nullptr});
}

void QpBase::on_open()
{
    verbs::Qp::on_open();
    device().subscribe(address_, events_);
}

void QpBase::on_close()
{
    device().unsubscribe(events_, address_);
    verbs::Qp::on_close();
}

void QpBase::act_on_events()
{
    if (events_.has(IBV_EVENT_COMM_EST)) report_first_data();
    for (const auto type : {IBV_EVENT_QP_ACCESS_ERR, IBV_EVENT_QP_REQ_ERR, IBV_EVENT_QP_FATAL}) {
        if (events_.has(type) && !is_stopped()) on_error_event(type);
    }
}

void QpBase::on_error_event(ibv_event_type type)
{
    if (type == IBV_EVENT_QP_ACCESS_ERR) return fail(Status::local_access);
    fail(std::string{"the device stopped it: "} + ibv_event_type_str(type));
}

void QpBase::on_removed(const Failure& cause)
{
    verbs::Qp::on_removed(cause);
    qp_.reset();
}

int QpBase::modify(const cep::QpAttributes& attributes, ibv_qp_attr path, int mask)
{
    std::unique_lock held{*this};
    if (is_stopped()) return EINVAL;

    // `mask` picks those that belong to this state.
    set_rights(attributes, path, mask);
    path.max_dest_rd_atomic = attributes.max_dest_rd_atomic;
    path.min_rnr_timer = static_cast<std::uint8_t>(attributes.min_rnr_timer);
    path.max_rd_atomic = attributes.max_rd_atomic;
    const std::uint8_t most_retries = device().has(Quirk::retries_for_ever) ? 6 : 7;
    path.retry_cnt = std::min(attributes.retry_cnt, most_retries);
    path.rnr_retry = attributes.rnr_retry;
    moved_to_ = attributes;

    const std::shared_ptr<ibv_qp> qp = qp_;
    held.unlock();
    const int error = ibv_modify_qp(qp.get(), &path, mask);
    held.lock();
    if (error == 0 && attributes.state == cep::QpState::rts)
        start_sending(attributes.max_rd_atomic);
    return is_stopped() ? EINVAL : error;
}

/// A caller who has moved the QP to INIT has chosen its rights. They stay, except that reads and
/// atomics go if the QP is to serve none.
void QpBase::set_rights(const cep::QpAttributes& attributes, ibv_qp_attr& path, int& mask)
{
    const bool is_rtr = attributes.state == cep::QpState::rtr;
    if (!has_callers_rights_)
        has_callers_rights_ = !parts().pd && query().state == cep::QpState::init;
    if (!*has_callers_rights_) {
        path.qp_access_flags = ndi::native::access_flags(attributes);
        if (!device().capabilities().atomics)
            path.qp_access_flags &= ~unsigned{IBV_ACCESS_REMOTE_ATOMIC};
        if (is_rtr) mask |= IBV_QP_ACCESS_FLAGS;
        return;
    }

    mask &= ~IBV_QP_ACCESS_FLAGS;
    if (!is_rtr || attributes.remote_read) return;
    // If the query fails, no right is left.
    path.qp_access_flags = ask(IBV_QP_ACCESS_FLAGS).value_or(ibv_qp_attr{}).qp_access_flags &
                           ~unsigned{IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC};
    mask |= IBV_QP_ACCESS_FLAGS;
}

std::optional<ibv_qp_attr> QpBase::ask(int mask) const
{
    ibv_qp_attr found{};
    ibv_qp_init_attr created{};
    errno = ibv_query_qp(qp_.get(), &found, mask, &created);
    return errno == 0 ? std::optional{found} : std::nullopt;
}

bool QpBase::is_in_error() const
{
    return is_stopped() || ask(IBV_QP_STATE).value_or(ibv_qp_attr{}).qp_state == IBV_QPS_ERR;
}

void QpBase::force(ibv_qp_state state)
{
    ibv_qp_attr attributes{.qp_state = state};
    if (qp_ && !device().is_inherited()) ibv_modify_qp(qp_.get(), &attributes, IBV_QP_STATE);
}

Gid QpBase::gid() const
{
    const auto found = is_stopped() ? std::nullopt : ask(IBV_QP_AV | IBV_QP_PORT);
    if (!found) return {};
    ibv_gid_entry entry{};
    const std::uint8_t index = found->ah_attr.grh.sgid_index;
    return ibv_query_gid_ex(qp_->context, found->port_num, index, &entry, 0) == 0 ? to_gid(entry)
                                                                                  : Gid{};
}

cep::QpAttributes QpBase::query() const
{
    const int mask = IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_AV | IBV_QP_PATH_MTU |
                     IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                     IBV_QP_MIN_RNR_TIMER | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC |
                     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
    if (is_stopped()) return {.state = cep::QpState::error};
    const std::optional<ibv_qp_attr> answer = ask(mask);
    if (!answer) {
        cep::QpAttributes asked = moved_to_;
        asked.state = errno == EOPNOTSUPP ? from_verbs(qp_->state) : cep::QpState::error;
        return asked;
    }
    ibv_qp_attr found = *answer;
    if (device().has(Quirk::swaps_queried_depths))
        std::swap(found.max_rd_atomic, found.max_dest_rd_atomic);

    return {.state = from_verbs(found.qp_state),
            .remote_write = (found.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) != 0,
            .remote_read = (found.qp_access_flags & IBV_ACCESS_REMOTE_READ) != 0,
            .remote_atomic = (found.qp_access_flags & IBV_ACCESS_REMOTE_ATOMIC) != 0,
            .dest_qpn = cep::Qpn{found.dest_qp_num},
            .rq_psn = cep::Psn{found.rq_psn},
            .path_mtu = to_mtu(found.path_mtu),
            .traffic_class = found.ah_attr.grh.traffic_class,
            .max_dest_rd_atomic = found.max_dest_rd_atomic,
            .min_rnr_timer = cep::RnrTimer{found.min_rnr_timer},
            .sq_psn = cep::Psn{found.sq_psn},
            .max_rd_atomic = found.max_rd_atomic,
            .timeout = cep::TimeoutCode{found.timeout},
            .retry_cnt = found.retry_cnt,
            .rnr_retry = found.rnr_retry};
}

} // namespace ndcm::ndi::rdmacm
