// An end's connection: the handshake, and each way to part.
#include "end.hpp"

#include <ndi/timer.hpp>

#include <boost/asio/io_context.hpp>

namespace ndcm::soak {
namespace {

/// Empty for an error that nothing in the soak can cause.
std::string_view name_of_ending(error_code error)
{
    if (!error) return "orderly";
    if (error == boost::asio::error::operation_aborted) return "given up";
    if (error == Errc::no_listener) return "no listener";
    if (error == Errc::rejected) return "rejected";
    if (error == Errc::peer_gave_up) return "peer gave up";
    if (error == Errc::timed_out) return "timed out";
    if (error == Errc::qp_failed) return "QP failed";
    return error == Status::retry_exceeded ? "peer lost" : "";
}

} // namespace

End::End(Round& round, Node& node, Connector connector)
    : round_{round},
      node_{node},
      own_{round.add_record()},
      executor_{connector.get_executor()},
      wish_{round.below(20), round.below(20)},
      batches_left_{round.below(4)},
      connector_{std::move(connector)}
{
    *own_.memory = first_memory(own_.serial);
    // One domain serves every thread.
    region_ = {ProtectionDomain::default_of(Adapter{node.host.executor(), node.host.address()}),
               std::span{own_.memory.get(), 1},
               Access::remote_read | Access::remote_write | Access::remote_atomic};
    own_.most = lowered(wish_, node.options.max_depths);
    round_.on_end_made();
}

End::~End()
{
    own_.has_crashed = !node_.host.is_up();
    round_.on_end_destroyed(!own_.has_crashed && pending_ != 0);
}

void End::on_handler(const Executor& executor)
{
    --pending_;
    check(executor.target<boost::asio::io_context::executor_type>()->running_in_this_thread(),
          "a handler runs on its connection's thread");
}

void End::later(cep::Duration longest, void (End::*step)())
{
    Timer timer{executor_, round_.up_to(longest)};
    timer.async_wait(tracked([this, timer, step](error_code) {
        if (!is_over_) (this->*step)();
    }));
}

Offer End::offer() const
{
    return {wish_, Card{region_.remote().address, region_.remote().key, own_.serial}};
}

// The handshake

void End::connect(Round& round, Node& node, const testing::Host& peer)
{
    round.count("connects");
    const Executor executor = node.host.executor(round.below(Round::threads));
    const auto end = std::make_shared<End>(round, node, Connector{executor, node.options});
    End& self = *end;
    self.own_.is_initiator = true;
    if (round.one_in(2)) {
        self.use(QueuePair{Adapter{executor, node.host.address()}});
        self.connector_.attach(*self.qp_);
    }

    const Address address = peer.address(Round::port);
    const bool in_one_call = round.one_in(2);
    auto handler = self.tracked([&self, in_one_call](error_code error) {
        if (error || in_one_call) return self.on_handshake(error);
        self.later(self.round_.misbehaves(50) ? 5min : 100ms, &End::complete);
    });
    if (in_one_call) {
        self.connector_.async_connect(address, self.offer(), std::move(handler));
    } else {
        self.connector_.async_request(address, self.offer(), std::move(handler));
    }
    if (round.misbehaves(8)) self.later(2s, &End::disturb);
}

void End::accept(Round& round, Node& node, Connector request)
{
    const auto end = std::make_shared<End>(round, node, std::move(request));
    end->later(100ms, &End::hand_over);
}

void End::hand_over()
{
    if (round_.one_in(2)) {
        round_.count("moves");
        executor_ = node_.host.executor(round_.below(Round::threads));
        connector_.move_to(executor_);
    }
    later(round_.misbehaves(50) ? 5min : 100ms, round_.one_in(8) ? &End::hand_over : &End::answer);
}

void End::answer()
{
    if (round_.misbehaves(30)) {
        connector_.reject();
        return finish(Errc::rejected);
    }
    if (round_.one_in(2)) use(connector_.queue_pair());
    connector_.async_accept(offer(), tracked([this](error_code error) { on_handshake(error); }));
    if (round_.misbehaves(8)) later(2s, &End::disturb);
}

void End::complete()
{
    if (round_.misbehaves(30)) {
        connector_.reject();
        return finish(Errc::rejected);
    }
    connector_.async_complete(tracked([this](error_code error) { on_handshake(error); }));
}

void End::on_handshake(error_code error)
{
    if (error) return finish(error);
    peer_ = connector_.peer_data_and_depths().data.as<Card>().value();
    own_.peer = round_.record(peer_.serial).serial;
    if (!qp_) use(connector_.queue_pair());
    check_depths();
    if (own_.is_initiator) round_.count("established");
    if (is_over_) return;

    shadow_ = first_memory(own_.peer);
    connector_.async_wait_disconnect(tracked([this](error_code ending) { finish(ending); }));
    post_some();
}

void End::check_depths()
{
    const Depths depths = connector_.peer_data_and_depths().depths;
    check(depths == lowered(own_.most, mirrored(round_.record(own_.peer).most)),
          "each depth is the lowest of two wishes and two limits");
    const cep::QpAttributes attributes = qp_->query();
    check(depths == Depths{attributes.max_rd_atomic, attributes.max_dest_rd_atomic},
          "the QP is set to the depths");
    own_.dest_qpn = attributes.dest_qpn;
}

// Parting

void End::disturb()
{
    switch (round_.below(3)) {
    case 0:
        // An established connection loses only its wait, and its handler then closes.
        return connector_.cancel();
    case 1:
        if (qp_) return qp_->flush();
        [[fallthrough]];
    default: return finish(boost::asio::error::operation_aborted);
    }
}

/// One side disconnects, and under faults sometimes both do.
void End::leave()
{
    const bool initiator_leaves = (own_.serial + own_.peer) % 2 == 0;
    if (initiator_leaves != own_.is_initiator && !round_.misbehaves(10)) return;
    qp_->async_drain(tracked([this](error_code error) {
        poll();
        check(error || posted_.empty(), "a drain waits for every request");
        if (is_over_) return;
        if (round_.misbehaves(5)) return finish({});
        connector_.async_disconnect(tracked([this](error_code ending) { finish(ending); }));
    }));
}

void End::finish(error_code error)
{
    if (std::exchange(is_over_, true)) return;
    const std::string_view name = name_of_ending(error);
    check(round_.is_calm() ? !error : !name.empty(),
          "no connection ends without a cause: " + error.message() + "; " +
              connector_.failure().message);
    round_.count("ends: " + std::string{name});

    connector_.close();
    if (!qp_) return;
    poll();
    check(posted_.empty() && receives_.empty(), "a close completes all that was posted");
    qp_->completions().cancel();
}

} // namespace ndcm::soak
