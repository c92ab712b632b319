#include <ndi/detail/acceptor.hpp>

#include <ndi/detail/choice.hpp>
#include <ndi/detail/connection.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/handles.hpp>

#include <boost/asio/post.hpp>

namespace ndcm::ndi::detail {

Acceptor::Acceptor(Runtime& runtime, Executor executor, const Address& address,
                   const Options& options)
    : runtime_{runtime}, executor_{std::move(executor)}, options_{options}
{
    check_size("the backlog", options.backlog, 1, Options::max_backlog);
    options_.fabric = choose_fabric(runtime, address, options.fabric);
    const bool chose_hardware = options.fabric != Fabric::rdmacm && fabric() == Fabric::rdmacm;
    if (chose_hardware && address.ip.is_wildcard()) {
        listen_with_loopback(address);
    } else {
        listen(fabric(), address);
    }
    address_ = ports_.front()->address();
    hold_.emplace(runtime);
}

void Acceptor::listen(Fabric fabric, const Address& address)
{
    Port& port = *ports_.emplace_back(runtime_.provider(fabric).listen(address, options_));
    port.on_ready([this] { serve(); });
    port.on_refusal([this](Refusal refusal) { report(std::move(refusal)); });
}

/// A connect to loopback is always on roce, so a wildcard on rdmacm alone would miss it.
void Acceptor::listen_with_loopback(const Address& wildcard)
{
    // A port that the kernel picks for rdmacm may be taken for UDP.
    for (int tries_left = wildcard.port == 0 ? 16 : 1;; ports_.clear()) {
        try {
            listen(Fabric::rdmacm, wildcard);
            const std::uint16_t port = ports_.front()->address().port;
            for (const Interface& interface : interfaces()) {
                const Address local = interface.address.with_port(port);
                if (interface.up && local.ip.is_loopback() &&
                    wildcard.with_port(port).covers(local))
                    listen(Fabric::roce, local);
            }
            return;
        } catch (const Error& error) {
            if (error.code() != Errc::address_in_use || --tries_left == 0) throw;
        }
    }
}

void Acceptor::get_request(const Pending<Connector>& done)
{
    if (ending_) return done->finish(ending_, {});

    done->on_cancel(Cancel::harmless, [this, operation = done.get()] {
        operation->finish(aborted(), {});
        std::erase_if(pending_, [&](const auto& pending) { return pending.get() == operation; });
    });
    pending_.push_back(done);
    for (const auto& port : ports_) port->on_asked();
    serve();
}

std::shared_ptr<void> Acceptor::on_refusal(RefusalHandler handler)
{
    return std::exchange(on_refusal_,
                         handler ? std::make_shared<RefusalHandler>(std::move(handler)) : nullptr);
}

void Acceptor::report(Refusal refusal) const
{
    constexpr long most_posted = 1024;
    if (!on_refusal_ || runtime_.is_shut_down() || reports_.use_count() > most_posted) return;
    boost::asio::post(executor_, [wanted = std::weak_ptr{on_refusal_}, counted = reports_,
                                  refusal = std::move(refusal)] {
        if (const auto handler = wanted.lock()) (*handler)(refusal);
    });
}

void Acceptor::fail_pending(error_code error)
{
    for (; !pending_.empty(); pending_.pop_front()) pending_.front()->finish(error, {});
}

void Acceptor::end(error_code error)
{
    ending_ = error;
    fail_pending(error);
    ports_.clear();
    hold_.reset();
}

void Acceptor::serve()
{
    // Each port in turn, so that a busy one does not starve the others.
    for (std::size_t empty = 0; !pending_.empty() && empty < ports_.size();) {
        std::ranges::rotate(ports_, ports_.begin() + 1);
        empty = serve_from(*ports_.back()) ? 0 : empty + 1;
    }
    const auto failed = std::ranges::find_if(ports_, [](auto& port) { return !!port->error(); });
    if (failed != ports_.end()) end((*failed)->error());
}

/// False if `port` has no request.
bool Acceptor::serve_from(Port& port)
{
    const std::shared_ptr<Link> request = port.take_request();
    if (!request) return false;

    try {
        auto core = within_memory("take the request", [&] {
            return runtime_.share(std::make_shared<Connection>(runtime_, options_, request));
        });
        pending_.front()->finish({}, Handles::make<Connector>(executor_, std::move(core)));
        pending_.pop_front();
    } catch (const Error& error) {
        constexpr auto reason = cep::RejectReason::no_resources;
        request->handle(cep::QpFailed{reason});
        report({request->ends().remote, reason, error.what()});
    }
    return true;
}

} // namespace ndcm::ndi::detail
