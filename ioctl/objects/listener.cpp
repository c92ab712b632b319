#include <ioctl/objects/listener.hpp>

namespace ndcm::ioctl {

Listener::Listener(Engine& engine, Connector::Quirks quirks, std::shared_ptr<Adapter> adapter)
    : engine_{engine},
      adapter_{std::move(adapter)},
      options_{adapter_ ? adapter_->options() : device_options()}
{
    if (quirks.finite_rnr_retry) options_.rnr_timer = options_.rnr_timer.value_or(finite_rnr_timer);
}

void Listener::bind(const ndi::Address& address)
{
    require(!port_, NDCM_STATUS_ADDRESS_ALREADY_ASSOCIATED, "the listener is already bound");
    const ndi::Address local = adapter_ ? adapter_->own(address) : address;
    const auto take = [&](std::uint16_t port) {
        port_.emplace(engine_.executor(), local.with_port(port), options_);
        return true;
    };
    if (local.port == 0) {
        take_a_dynamic_port(take);
    } else {
        take(local.port);
    }
    is_counted_ = port_->fabric() == ndi::Fabric::roce;
    if (is_counted_) engine_.add_listener();
    serve();
}

void Listener::listen()
{
    require(port_ && !listening_, NDCM_STATUS_INVALID_DEVICE_STATE,
            "a listener listens once, after its bind");
    listening_ = true;
}

ndi::Address Listener::address() const
{
    require(port_.has_value(), NDCM_STATUS_INVALID_DEVICE_STATE, "the listener is not bound");
    return port_->local_address();
}

void Listener::get_request(Connector& connector, Call& call)
{
    require(listening_, NDCM_STATUS_INVALID_DEVICE_STATE, "the listener is not listening");
    connector.start_waiting(call);
    waiting_.push_back(connector);
    serve();
}

void Listener::close()
{
    cancel();
    drop_handlers();
    fetched_.reset();
    port_.reset();
    if (std::exchange(is_counted_, false)) engine_.remove_listener();
}

/// Requests stay in ndi's backlog, which is bounded, until one is wanted.
void Listener::serve()
{
    if (fetched_ && !waiting_.empty())
        share(waiting_.front())->take(*std::exchange(fetched_, std::nullopt));
    if (fetching_ || (listening_ && waiting_.empty())) return;
    port_->async_get_request(then(&Listener::on_request));
    fetching_ = true;
}

void Listener::end_waits(ndcm_status status)
{
    while (!waiting_.empty()) share(waiting_.front())->stop_waiting(status);
}

void Listener::on_request(ndi::error_code error, ndi::Connector request)
{
    fetching_ = false;
    if (error) return end_waits(status_of(error));
    if (listening_) fetched_ = std::move(request); // Dropping it rejects.
    serve();
}

} // namespace ndcm::ioctl
