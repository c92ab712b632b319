// The active side's first steps: from a name to a request, trying each of its addresses.
#include <ndi/cm/connection.hpp>
#include <ndi/cm/explain.hpp>
#include <ndi/os/errors.hpp>

namespace ndcm::ndi::cm {

/// Ends the connect with whatever `step` throws.
void Connection::connect_step(const auto& step)
{
    try {
        step();
    } catch (const Error& error) {
        end_handshake(error.failure());
    } catch (const std::bad_alloc&) {
        end_handshake(os::out_of_memory(Phase::setup, "connect"));
    }
}

void Connection::connect(Request request, const Pending<>& done)
{
    if (closed_ || id_ || handshake_) return finish(done, wrong_state("connect"));

    begin_handshake(done);
    connect_step([&] {
        connect_ = Connect{std::move(request)};
        const auto& peer = connect_->request.peer;
        const auto* text = std::get_if<std::string>(&peer);
        const auto address = text != nullptr ? runtime_->machine().parse_unless_named(*text)
                                             : std::get<Address>(peer);
        if (address) {
            try_address(*address);
        } else {
            look_up(*text);
        }
    });
}

void Connection::look_up(const std::string& name)
{
    connect_->lookup = std::make_shared<Runtime::Lookup>();
    connect_->lookup->on_fork = [this] { end_handshake(os::forked()); };
    runtime_->lookups.push_back(*connect_->lookup);

    // The destructor drops the Lookup under the lock. So while that lives, this Connection does.
    const std::weak_ptr wanted{connect_->lookup};
    const auto found = std::make_shared<std::pair<std::vector<Address>, std::exception_ptr>>();
    runtime_->offload(
        [name, machine = runtime_->shared_machine(), wanted, found] {
            try {
                if (!wanted.expired()) found->first = machine->resolve(name);
            } catch (...) {
                found->second = std::current_exception();
            }
        },
        [this, wanted, found] {
            if (wanted.expired()) return;
            connect_step([&] {
                if (found->second) std::rethrow_exception(found->second);
                connect_->lookup.reset();
                connect_->untried = std::move(found->first);
                try_next_address();
            });
        });
}

void Connection::try_next_address()
{
    const Address peer = connect_->untried.front();
    connect_->untried.erase(connect_->untried.begin());
    try_address(peer);
}

void Connection::try_address(const Address& peer)
{
    try {
        os::within_memory("connect", [&] { send_request(peer); });
    } catch (const Error& error) {
        adopt(nullptr);
        if (!try_again(error.failure())) end_handshake(error.failure());
    }
}

void Connection::send_request(const Address& peer)
{
    if (peer.port == 0) {
        throw Error{failure(
            Errc::bad_address, Phase::address,
            "{} has no port; write HOST:PORT, with brackets around IPv6 as in [::1]:7471", peer)};
    }
    const Request& request = connect_->request;
    const auto source =
        source_ ? source_ : runtime_->open(runtime_->route_to(peer).source, options_.fabric);

    adopt(runtime_->provider(source->fabric()).create_id(*source, source_port_, peer, options_));
    check_private_data(request.data, id_->endpoint().settings().max_data.request, "request");
    ensure_qp(*source);
    const cep::PrivateData data{request.data}; // The id may end the connect before it returns.
    offer(cep::Connect{qp_->identity(), request.depths, data.bytes()}, request.depths);
}

/// Deals with a failure that the next address may not share: tries that, or ends the connect.
bool Connection::try_again(const Failure& failure)
{
    const bool nobody = failure.code == Errc::no_listener || failure.code == Errc::unreachable ||
                        failure.code == Errc::bad_address || failure.code == Errc::no_device;
    const bool silent =
        failure.code == Errc::timed_out && !expired_after_ && !id_->has_heard_peer();
    const bool may_be_nobody = failure.code == Errc::rejected && id_ &&
                               id_->endpoint().peer_data_and_depths().data.bytes().empty() &&
                               !id_->source()->tells_closed_port();
    if (!nobody && !silent && !may_be_nobody) return false;

    // "Nobody listens" at one address tells the user more than "no route" to another.
    std::optional<Failure>& best = connect_->best_failure;
    if (!best || (failure.code == Errc::no_listener && best->code != Errc::no_listener))
        best = copy_of(failure);

    if (connect_->untried.empty() ||
        (qp_owner_ != QpOwner::us && qp_ && locked(*qp_)->was_used())) {
        end_handshake(copy_of(*best));
    } else {
        try_next_address();
    }
    return true;
}

} // namespace ndcm::ndi::cm
