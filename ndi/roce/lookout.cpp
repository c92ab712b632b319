#include <ndi/roce/lookout.hpp>

#include <ndi/roce/stack.hpp>

namespace ndcm::ndi::roce {
namespace {

/// Three chances within 10 s, since a probe or its refusal may be lost.
constexpr cep::Duration interval = std::chrono::seconds{3};

} // namespace

Lookout::Peer::Peer(Lookout& lookout, const Key& key)
    : timer{lookout.stack_.runtime(), [&lookout, key] { lookout.probe(key); }}
{
    timer.set(detail::now() + interval);
}

void Lookout::add(const cep::Path& path, Watched& connection)
{
    const Key key{path.remote, path.local};
    peers_.try_emplace(key, *this, key).first->second.newer.push_back(connection);
}

void Lookout::probe(Key key)
{
    Peer& peer = peers_.at(key);
    peer.probed.splice(peer.probed.end(), peer.newer);
    if (peer.probed.empty()) {
        peers_.erase(key);
        return;
    }
    peer.timer.set(detail::now() + interval);
    peer.secret = stack_.random()();
    stack_.send_mad({.local = key.second, .remote = key.first},
                    cep::wire::encode({.tid = peer.secret, .body = cep::wire::Rtu{}}), 0);
}

bool Lookout::is_probe(const cep::wire::Packet& packet)
{
    return std::holds_alternative<cep::wire::Rtu>(packet.body) && packet.remote_id == cep::CommId{};
}

void Lookout::on_refused(const cep::Address& peer, const cep::wire::Packet& probe)
{
    Connections lost;
    for (auto at = peers_.lower_bound({peer, {}}); at != peers_.end() && at->first.first == peer;
         ++at) {
        if (at->second.secret == probe.tid) lost.splice(lost.end(), at->second.probed);
    }
    while (!lost.empty()) {
        Watched& connection = lost.front();
        lost.pop_front();
        connection.on_socket_gone();
    }
}

} // namespace ndcm::ndi::roce
