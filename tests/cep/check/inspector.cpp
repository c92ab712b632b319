#include "inspector.hpp"

#include "invariant_checker.hpp"

#include <cep/detail/manager_core.hpp>

namespace ndcm::cep::detail {
namespace {

void append_endpoint(std::string& print, const EndpointState& endpoint)
{
    const QpAttributes& qp = endpoint.qp_attributes();
    append(print, endpoint.state(), endpoint.ending(),
           endpoint.reject_reason().value_or(RejectReason{}), endpoint.local_qp().qpn,
           endpoint.local_qp().psn, endpoint.peer_data_and_depths().depths, qp.state, qp.dest_qpn,
           qp.sq_psn);
}

} // namespace

// The bindings name every member of a table's rows, so a new one there stops the build. A new
// member of ManagerCore or EndpointState does not, and must be added by hand.
std::string Inspector::fingerprint(const Manager& manager, Time now, std::span<const CommId> ids)
{
    const ManagerCore& core = *manager.core_;
    std::string print;
    const auto id_of = [&](Slot exchange) {
        return exchange == no_slot ? CommId{}
                                   : core.connections_[core.exchanges_[exchange].connection].id;
    };
    const auto append_exchange = [&](Slot slot) {
        const auto& [connection, window, waiting, resending, was_sent, kind, give_up, interval,
                     retransmit_buffer, own_data] = core.exchanges_[slot];
        append(print, window != no_slot, waiting, resending, was_sent, kind);
        if (kind != MadKind::none) append(print, retransmit_buffer);
        if (const auto due = core.timers_.due(slot))
            append(print, (*due - now).count(), (give_up - now).count());
        if (window == no_slot) return;

        const auto& [peer, window_kind, hash, in_flight, queued, last_answer] =
            core.windows_[window];
        append(print, in_flight, queued.size, id_of(queued.first), id_of(queued.last),
               (std::max(last_answer, now - std::chrono::seconds{10}) - now).count());
    };

    for (const CommId known : ids) {
        const Slot found = core.slot_of(known);
        if (found == no_slot) continue;
        const auto& [slot, exchange, id, peer_id, peer_guid, tid, timing, path, local_port,
                     remote_port, side, owned, expired, endpoint] = core.connections_[found];
        append(print, id, peer_id, tid, owned, expired, exchange != no_slot);
        append_endpoint(print, endpoint);
        if (exchange != no_slot) append_exchange(exchange);
    }
    append(print, core.size(), core.by_peer_id_.size(), core.by_peer_qp_.size(),
           core.windows_.size(), core.half_open_.size, id_of(core.half_open_.first),
           core.listener_count(), core.timewait_.size());
    for (const auto& [end, slot] : core.timewait_.items())
        append(print, (end - now).count(), core.connections_[slot].id);
    for (const Listener& listener : core.listeners_) {
        for (const Slot slot : listener.waiting.items()) append(print, core.connections_[slot].id);
    }
    return print;
}

void Inspector::check_at_rest(const Manager& manager, std::size_t owned, std::size_t established)
{
    const ManagerCore& core = *manager.core_;
    check::require(core.size() == owned && core.by_id_.size() == owned,
                   "no endpoint is left after timewait");
    check::require(core.by_peer_qp_.size() == established && core.by_peer_id_.size() <= established,
                   "no peer is remembered after timewait");
    check::require(core.exchanges_.size() + core.windows_.size() + core.windows_by_peer_.size() +
                           core.half_open_.size ==
                       0,
                   "nothing of a handshake is left after timewait");
}

} // namespace ndcm::cep::detail
