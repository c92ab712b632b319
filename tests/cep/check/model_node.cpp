#include "model_node.hpp"

#include "inspector.hpp"

#include <cep/describe.hpp>

namespace ndcm::check {
namespace {

using detail::Inspector;

// All times are whole ticks, and there is no jitter, so that different runs reach equal states.
constexpr TimeoutCode tick_code{20};
constexpr Duration tick = to_duration(tick_code);
constexpr Timing timing{.first_retry = tick,
                        .response_timeout = tick_code,
                        .max_retries = 1,
                        .answer_timeout = 2 * tick};

/// What a Manager draws as its randomness. So an id depends on the state alone, and is never
/// reused.
CommId drawn{}; // NOLINT(*-non-const-global-variables)

Path path_from(Side side)
{
    const Address active{IpAddress::v4(198, 51, 100, 1), 50'000};
    const Address passive{IpAddress::v4(198, 51, 100, 2), 7471};
    return side == Side::active ? Path{active, passive} : Path{passive, active};
}

// A wish decides one direction, and a limit the other.
Settings settings_of(Side side)
{
    return {.max_depths = side == Side::active ? Depths{16, 3} : Depths{12, 16}};
}

template <class Kind>
bool is(const wire::Mad& mad)
{
    const auto packet = wire::decode(mad);
    return packet && std::holds_alternative<Kind>(packet->body);
}

const char* name_of(Act act)
{
    static constexpr std::array names{"deliver",    "connect",       "take_request", "QP moved",
                                      "accept",     "complete",      "release",      "the timer",
                                      "disconnect", "first data",    "reject",       "destroy",
                                      "QP failed",  "stop_listening"};
    return names.at(static_cast<std::size_t>(act));
}

} // namespace

ModelNode::ModelNode(Side side, unsigned connections)
    : side_{side},
      connections_{connections},
      manager_{{.ca_guid = static_cast<Guid>(1 + static_cast<unsigned>(side)),
                .random = [] { return static_cast<std::uint64_t>(drawn); },
                .timewait = tick,
                .max_in_flight = 1}},
      listening_{side == Side::passive}
{
    if (listening_) manager_.listen(path_from(side).local, connections, settings_of(side), timing);
}

std::vector<Move> ModelNode::moves() const
{
    std::vector<Move> moves;
    std::uint16_t subject = 0;
    const auto offer = [&](bool possible, Act act) {
        if (possible) moves.push_back({side_, act, subject});
    };
    offer(side_ == Side::active && ids_.size() < connections_, Act::connect);
    offer(listening_ && ModelNode{*this}.manager_.take_request(path_from(side_).local),
          Act::collect);
    offer(listening_, Act::stop_listening);
    offer(manager_.next_deadline().has_value(), Act::timeout);

    for (const End& end : ends_) {
        const bool open = end.state != State::closed;
        const QpState qp = end.checker.qp().state;
        offer(end.checker.is_moving(), Act::finish_move);
        offer(end.state == State::req_rcvd, Act::accept);
        offer(end.state == State::rep_rcvd, Act::complete);
        offer(!open && !end.released, Act::release);
        offer(end.state == State::established, Act::disconnect);
        offer(end.state == State::rep_sent, Act::first_data);
        offer(end.state == State::req_rcvd || end.state == State::rep_rcvd, Act::reject);
        offer(open, Act::destroy);
        offer(qp != QpState::reset && qp != QpState::error, Act::fail_qp);
        ++subject;
    }
    return moves;
}

// Stepping

void ModelNode::step(Move move, Output& output)
{
    drawn = next_id();
    remark(output, std::string{name_of(move.act)} + ":");
    act(move);
    ended_one_ |= move.act == Act::disconnect || move.act >= Act::reject;
    drain(output);
    require(move.act != Act::first_data || ends_[move.subject].state == State::established,
            "data stands in for the RTU");
}

void ModelNode::receive(const wire::Mad& mad, Output& output)
{
    drawn = next_id();
    manager_.receive(now_, path_from(side_), mad);
    drain(output);
    require(!is<wire::Dreq>(mad) || std::ranges::any_of(output.sent, is<wire::Drep>),
            "every DREQ is answered");
}

void ModelNode::act(Move move)
{
    if (move.act == Act::connect) return connect();
    if (move.act == Act::collect) return collect();
    if (move.act == Act::timeout) {
        now_ = manager_.next_deadline().value_or(now_);
        return manager_.advance(now_);
    }
    if (move.act == Act::stop_listening) {
        listening_ = false;
        return manager_.stop_listening(now_, path_from(side_).local);
    }

    End& end = ends_.at(move.subject);
    switch (move.act) {
    case Act::finish_move:
    case Act::fail_qp:
        end.checker.on_moved();
        end.reached_rts |= move.act == Act::finish_move && end.checker.qp().state == QpState::rts;
        return call(end, move.act == Act::finish_move ? Input{QpMoved{}} : Input{QpFailed{}});
    case Act::accept: return call(end, Accept{end.offer.qp, end.offer.wish});
    case Act::complete: return call(end, Complete{});
    case Act::disconnect: return call(end, Disconnect{});
    case Act::first_data: return call(end, FirstData{});
    case Act::reject: return call(end, Reject{});
    default: // Release, or destroy.
        end.released = true;
        end.state = State::closed;
        manager_.release(now_, end.id);
    }
}

void ModelNode::connect()
{
    const Path path = path_from(side_);
    const CommId id = manager_.open(path, path, settings_of(side_), timing).value_or(CommId{});
    Offer offer = next_offer();
    // A QP that is free again is used again, which makes the peer's connection stale.
    if (!ends_.empty() && ends_.back().released) offer.qp.qpn = ends_.back().offer.qp.qpn;
    ids_.push_back(id);
    call(ends_.emplace_back(End{id, offer, InvariantChecker{side_}}),
         Connect{offer.qp, offer.wish});
}

void ModelNode::collect()
{
    if (const auto id = manager_.take_request(path_from(side_).local))
        ends_.push_back({*id, next_offer(), InvariantChecker{side_}});
}

void ModelNode::call(const End& end, const Input& input)
{
    require(!manager_.handle(now_, end.id, input), "a call in its own state succeeds");
}

void ModelNode::drain(Output& output)
{
    while (const auto event = manager_.poll_event())
        std::visit([&](const auto& which) { on_event(which, output); }, *event);
    while (const auto datagram = manager_.poll_datagram()) {
        require(datagram->path == path_from(side_), "a datagram goes to the peer");
        output.sent.push_back(datagram->mad);
        if (const auto packet = wire::decode(datagram->mad))
            remark(output, "sends " + std::string{name(packet->body)});
    }
    ended_one_ |= manager_.counters().timeouts != 0;
    check();
}

void ModelNode::on_event(const RequestWaiting&, Output&)
{
    ids_.push_back(next_id());
    if (ids_.size() < connections_) return;

    // That is the bound. The user takes what has come, and listens no more.
    for (unsigned request = 0; request < connections_; ++request) collect();
    act({side_, Act::stop_listening});
}

void ModelNode::on_event(const MoveQp& event, Output& output)
{
    remark(output, "QP to " + std::string{name(event.attributes.state)});
    end_with(event.endpoint).checker.on_move(event.attributes);
}

void ModelNode::on_event(const Told& event, Output& output)
{
    remark(output, "told " + std::string{name(event.notice)});
    end_with(event.endpoint).checker.on_notice(event.notice);
}

// Checking

void ModelNode::check()
{
    std::size_t owned = 0;
    std::size_t established = 0;
    for (End& end : ends_) {
        const auto view = manager_.find(end.id);
        require(view.has_value() != end.released, "an id is good until it is released");
        if (!view) {
            require(end.checker.was_told(Notice::closed), "releasing ends what is pending");
            continue;
        }
        end.checker.compare(view->endpoint);
        end.state = view->endpoint.state();
        ++owned;
        established += end.state == State::established ? 1 : 0;
        require(end.state == State::established || end.state == State::closed ||
                    manager_.next_deadline(),
                "every wait has a deadline");
    }
    if (!manager_.next_deadline()) Inspector::check_at_rest(manager_, owned, established);
}

/// Makes every call and report that is out of place.
void ModelNode::check_refusals()
{
    const std::string before = fingerprint();
    for (const End& end : ends_) {
        const auto refused = [&](bool out_of_place, const Input& input) {
            require(!out_of_place || manager_.handle(now_, end.id, input),
                    "a call in the wrong state is refused");
        };
        const State state = end.state;
        refused(true, Connect{});
        refused(state != State::req_rcvd, Accept{});
        refused(state != State::rep_rcvd, Complete{});
        refused(state != State::req_rcvd && state != State::rep_rcvd, Reject{});
        refused(state < State::established, Disconnect{});
        if (state > State::established) manager_.handle(now_, end.id, Disconnect{});
        if (state != State::rep_sent) manager_.handle(now_, end.id, FirstData{});
        if (!end.checker.is_moving()) manager_.handle(now_, end.id, QpMoved{});
    }
    require(!manager_.poll_event() && !manager_.poll_datagram() && fingerprint() == before,
            "a call or a report that is out of place changes nothing");
}

std::string ModelNode::fingerprint() const
{
    std::string print = Inspector::fingerprint(manager_, now_, ids_);
    detail::append(print, side_, ids_.size(), ended_one_);
    for (const auto& [id, offer, checker, state, released, reached_rts] : ends_) {
        detail::append(print, id, offer.qp.qpn, checker.told(), checker.is_moving(),
                       checker.qp().state, checker.qp().sq_psn, released, reached_rts);
    }
    return print;
}

// Details

void ModelNode::remark(Output& output, const std::string& text) const
{
    if (output.ladder != nullptr) output.ladder->push_back({Rung::Kind::remark, side_, text});
}

CommId ModelNode::next_id() const
{
    return static_cast<CommId>((side_ == Side::active ? 0xa0 : 0xb0) + ids_.size());
}

/// The PSN tells the ends apart.
Offer ModelNode::next_offer() const
{
    const auto number =
        static_cast<std::uint32_t>((side_ == Side::active ? 10 : 20) + ends_.size());
    return {.qp = {Qpn{number}, Psn{100 * number}},
            .wish = side_ == Side::active ? Depths{8, 9} : Depths{7, 5},
            .limit = settings_of(side_).max_depths};
}

End& ModelNode::end_with(CommId id)
{
    const auto found = std::ranges::find(ends_, id, &End::id);
    require(found != ends_.end(), "an event is for an endpoint of the user's");
    return *found;
}

} // namespace ndcm::check
