// The active side's first steps: from a name to a request, trying each of its addresses.
#include <ndi/detail/choice.hpp>
#include <ndi/detail/connection.hpp>
#include <ndi/detail/explain.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/detail/text.hpp>

namespace ndcm::ndi::detail {

void Connection::connect(Request request, const Pending<>& done)
{
    if (closed_ || link_ || handshake_) return finish(done, refusal("connect"));

    begin_handshake(done);
    phase_ = Phase::address;
    try {
        dial_ = std::make_shared<Dial>(Dial{std::move(request)});
        const auto& peer = dial_->request.peer;
        const auto* text = std::get_if<std::string>(&peer);
        const auto address = text != nullptr ? parse_unless_named(*text) : std::get<Address>(peer);
        if (address) {
            dial(*address);
        } else {
            look_up(*text);
        }
    } catch (const Error& error) {
        end_handshake(error.failure());
    } catch (const std::bad_alloc&) {
        end_handshake(out_of_memory(Phase::setup, "connect"));
    }
}

void Connection::look_up(const std::string& name)
{
    // While the Dial lives, so does this Connection, and it still wants the answer.
    runtime_.offload([this, name, wanted = std::weak_ptr{dial_}]() -> std::function<void()> {
        if (wanted.expired()) return {};
        try {
            return [this, wanted, addresses = resolve(name)]() mutable {
                if (wanted.expired()) return;
                dial_->untried = std::move(addresses);
                dial_next();
            };
        } catch (const Error& error) {
            return [this, wanted, failure = error.failure()] {
                if (!wanted.expired()) end_handshake(failure);
            };
        }
    });
}

void Connection::dial_next()
{
    const Address peer = dial_->untried.front();
    dial_->untried.erase(dial_->untried.begin());
    dial(peer);
}

void Connection::dial(const Address& peer)
{
    try {
        within_memory("connect", [&] { send_request(peer); });
    } catch (const Error& error) {
        adopt(nullptr);
        if (!dial_again(error.failure())) end_handshake(error.failure());
    }
}

void Connection::send_request(const Address& peer)
{
    if (peer.port == 0) {
        throw Error{detail::failure(
            Errc::bad_address, Phase::address,
            "{} has no port; write HOST:PORT, with brackets around IPv6 as in [::1]:7471", peer)};
    }
    const std::shared_ptr<Dial> current = dial_; // The link may end the dial before it returns.
    const Request& request = current->request;
    const auto device =
        source_ ? source_ : open_device(runtime_, runtime_.route_to(peer).source, options_.fabric);

    adopt(device->create_link(source_port_, peer, options_));
    check_private_data(request.data, link_->endpoint().settings().max_data.request, "request");
    ensure_qp(*device);
    phase_ = Phase::reply;
    offer(cep::Connect{qp_->identity(), request.depths, request.data}, request.depths);
}

/// Deals with a failure that the next address may not share: tries that, or ends the connect.
bool Connection::dial_again(const Failure& failure)
{
    const bool nobody = failure.code == Errc::no_listener || failure.code == Errc::unreachable ||
                        failure.code == Errc::bad_address || failure.code == Errc::no_device;
    const bool silent =
        failure.code == Errc::timed_out && !expired_after_ && !link_->has_heard_peer();
    const bool may_be_nobody = failure.code == Errc::rejected && link_ &&
                               link_->endpoint().peer_data_and_depths().data.bytes().empty() &&
                               !link_->device()->tells_closed_port();
    if (!nobody && !silent && !may_be_nobody) return false;

    // That a host refused says more than that its other address has no route.
    std::optional<Failure>& best = dial_->best_failure;
    if (!best || (failure.code == Errc::no_listener && best->code != Errc::no_listener))
        best = copy_of(failure);

    if (dial_->untried.empty() || (qp_owner_ != QpOwner::us && qp_ && qp_->was_used())) {
        end_handshake(copy_of(*best));
    } else {
        dial_next();
    }
    return true;
}

} // namespace ndcm::ndi::detail
