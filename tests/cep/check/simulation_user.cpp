// The simulation's applications.
#include "simulation.hpp"

#include <cep/describe.hpp>

#include <cstring>

namespace ndcm::check {
namespace {

using namespace std::chrono_literals;

/// Longer than any chain of waits that the faults can cause.
constexpr Duration longest_life = 30min;
/// How long an end waits for its peer to leave, before it does so itself.
constexpr Duration patience = 60s;

} // namespace

// Making connections

void Simulation::connect(std::size_t host, std::size_t peer)
{
    const Path path{address_of(host), address_of(peer)};
    const auto id =
        manager(host).open(path, path, {.max_depths = hosts_[host].limit}, {.answer_timeout = 30s});
    End& end = adopt(host, id.value_or(CommId{}), Side::active);
    call(end, Connect{end.own.offer.qp, end.own.offer.wish, std::as_bytes(std::span{&end.own, 1})});
    drain(host);
}

Simulation::End& Simulation::adopt(std::size_t host, CommId id, Side side)
{
    Host& machine = hosts_[host];
    const auto serial = static_cast<Serial>(partners_.size());
    partners_.push_back(0);
    machine.ends[id] = serial;

    // The lowest free number, so that a peer may still be connected to it.
    const auto qpn =
        static_cast<std::uint32_t>(std::ranges::find(machine.qps, 0U) - machine.qps.begin());
    machine.qps.resize(std::max<std::size_t>(machine.qps.size(), qpn + 1));
    machine.qps[qpn] = serial;

    const Depths wish{static_cast<std::uint32_t>(below(20)), static_cast<std::uint32_t>(below(20))};
    const End end{.host = host,
                  .id = id,
                  .side = side,
                  .own = {serial, {{Qpn{qpn}, Psn{serial & 0xff'ffffU}}, wish, machine.limit}},
                  .checker = InvariantChecker{side},
                  .born = now_};
    if (rarely()) plan(up_to(300ms), end, Task::Kind::give_up);
    return ends_.emplace(serial, end).first->second;
}

void Simulation::read_card(End& end)
{
    std::memcpy(&end.peer, endpoint(end).peer_data_and_depths().data.bytes().data(),
                sizeof(Identity));
    // A user that is slow, or never answers.
    plan(rarely() ? up_to(60s) : up_to(2ms), end, Task::Kind::answer);
}

void Simulation::on_event(std::size_t host, const RequestWaiting&)
{
    plan(up_to(rarely() ? 2s : 1000us), host, Collect{});
}

void Simulation::perform(std::size_t host, Collect)
{
    if (const auto id = manager(host).take_request(address_of(host)))
        read_card(adopt(host, *id, Side::passive));
}

void Simulation::answer(End& end)
{
    const State state = endpoint(end).state();
    if (state == State::closed) return;
    if (rarely()) return call(end, Reject{});
    if (state == State::rep_rcvd) return call(end, Complete{});
    call(end, Accept{end.own.offer.qp, end.own.offer.wish, std::as_bytes(std::span{&end.own, 1})});
}

void Simulation::on_event(std::size_t host, const MoveQp& event)
{
    End& end = ends_.at(hosts_[host].ends.at(event.endpoint));
    trace(end, name(event.attributes.state));
    end.checker.on_move(event.attributes);
    if (event.attributes.state == QpState::rts)
        check_qp(event.attributes, end.own.offer, end.peer.offer);
    if (end.checker.is_moving()) plan(up_to(100us), end, Task::Kind::finish_move);
}

void Simulation::on_event(std::size_t host, const Told& event)
{
    End& end = ends_.at(hosts_[host].ends.at(event.endpoint));
    trace(end, name(event.notice));
    end.checker.on_notice(event.notice);
    if (event.notice == Notice::reply) read_card(end);
    if (event.notice == Notice::established) on_established(end);
    if (event.notice == Notice::closed) plan(up_to(rarely() ? 20s : 1ms), end, Task::Kind::release);
}

void Simulation::on_established(End& end)
{
    if (end.side == Side::active) {
        ++totals_.counts["established"];
        partners_[end.own.serial] = end.peer.serial;
    } else {
        // Only the RTU or the initiator's own DREQ gets a passive end here.
        require(partners_[end.peer.serial] == end.own.serial,
                "an acceptor is connected only to an initiator that completed with it");
    }
    // One side disconnects, and sometimes both do.
    const bool initiator_closes = (end.own.serial + end.peer.serial) % 2 == 0;
    const bool closes =
        initiator_closes == (end.side == Side::active) || (!fault_free_ && below(10) == 0);
    plan(closes ? up_to(1ms) : patience, end, Task::Kind::leave);
}

void Simulation::perform(std::size_t, const Task& task)
{
    const auto found = ends_.find(task.serial);
    if (found == ends_.end()) return;
    End& end = found->second;
    latest_ = task.serial;
    end.checker.compare(endpoint(end));
    require(now_ - end.born < longest_life, "every connection ends in bounded time");

    switch (task.kind) {
    case Task::Kind::finish_move:
        if (!end.checker.is_moving()) return;
        end.checker.on_moved();
        return call(end, rarely() ? Input{QpFailed{}} : Input{QpMoved{}});
    case Task::Kind::answer: return answer(end);
    case Task::Kind::leave: return leave(end);
    case Task::Kind::give_up: return call(end, Destroy{});
    case Task::Kind::release: return release(end);
    }
}

void Simulation::release(End& end)
{
    static const auto labels = [] {
        std::vector<std::string> all;
        for (int ending = 0; ending <= static_cast<int>(Ending::destroyed); ++ending)
            all.push_back("ends: " + std::string{name(static_cast<Ending>(ending))});
        return all;
    }();
    ++totals_.counts[labels.at(static_cast<std::size_t>(endpoint(end).ending()))];

    Host& machine = hosts_[end.host];
    manager(end.host).release(now_, end.id);
    machine.qps[static_cast<std::size_t>(end.own.offer.qp.qpn)] = 0;
    machine.ends.erase(end.id);
    ends_.erase(Serial{end.own.serial});
}

void Simulation::leave(const End& end)
{
    if (endpoint(end).state() != State::established) return;
    if (rarely()) return call(end, QpFailed{});
    call(end, !fault_free_ && below(4) == 0 ? Input{Destroy{}} : Input{Disconnect{}});
}

// Details

void Simulation::call(const End& end, const Input& input)
{
    require(!manager(end.host).handle(now_, end.id, input), "a call in its own state succeeds");
}

void Simulation::plan(Duration delay, const End& end, Task::Kind kind)
{
    plan(delay, end.host, Task{end.own.serial, kind});
}

const EndpointState& Simulation::endpoint(const End& end)
{
    const auto view = manager(end.host).find(end.id);
    if (!view) throw Violation{"an id is good until it is released"};
    return view->endpoint;
}

} // namespace ndcm::check
