#include <ioctl/objects/qp.hpp>

#include <ioctl/objects/connector.hpp>

namespace ndcm::ioctl {
namespace {

ndi::QueuePairOptions options_for(const Qp::Parts& parts)
{
    const ndcm_nd_adapter_info& limits = parts.pd.adapter().limits();
    require_size("a QP's send depth", parts.send_depth, 0, limits.max_initiator_queue_depth);
    require_size("a QP's receive depth", parts.receive_depth, 0, limits.max_receive_queue_depth);
    ndi::QueuePairOptions options{.domain = parts.pd.domain(),
                                  .completions = parts.send_cq.queue(),
                                  .receive_completions = parts.receive_cq.queue(),
                                  .send_depth = std::max(parts.send_depth, 1U),
                                  .receive_depth = parts.receive_depth,
                                  .max_buffers =
                                      granted_sge(parts.max_sge, limits.max_initiator_sge),
                                  .max_inline = parts.max_inline,
                                  .context = parts.context,
                                  .outlives_refusal = true};
    if (parts.srq != nullptr) options.shared_receives = parts.srq->queue();
    return options;
}

} // namespace

Qp::Qp(const Parts& parts)
    : adapter_{share(parts.pd.adapter())},
      queue_{adapter_->device(), options_for(parts)},
      has_srq_{parts.srq != nullptr},
      max_inline_{parts.max_inline}
{}

std::uint8_t Qp::state() const
{
    // Up to RTS, both have InfiniBand's numbers.
    const cep::QpState state = queue_.query().state;
    return state == cep::QpState::error ? NDCM_QP_ERROR : static_cast<std::uint8_t>(state);
}

void Qp::set_connector(Connector& connector)
{
    connector_ = share(connector);
    own_connector_ = connector.handle() == 0 ? share(connector) : nullptr;
}

void Qp::hold_flushed(bool hold)
{
    queue_.hold_flushed(hold);
    if (is_abandoned_) queue_.hold_flushed(false); // Second, in case abandon() runs in between.
}

void Qp::abandon()
{
    is_abandoned_ = true;
    queue_.hold_flushed(false);
}

void Qp::close()
{
    const std::shared_ptr<Connector> own = std::move(own_connector_);
    if (own && own->handle() == 0) own->close();
    queue_.flush();
}

} // namespace ndcm::ioctl
