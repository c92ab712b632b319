#include <ndi/roce/relay.hpp>

namespace ndcm::ndi::roce {

Inbox::Inbox(os::Poller& poller, std::function<void(std::span<const Packet>)> on_packets)
    : call_{poller, [this, on_packets = std::move(on_packets)] {
                std::unique_lock held{mutex_};
                const std::vector<Packet> taken = std::exchange(packets_, {});
                held.unlock();
                on_packets(taken);
            }}
{}

void Inbox::pass(const cep::Path& path, cep::Bytes bytes, cep::CommId endpoint)
{
    const std::lock_guard held{mutex_};
    if (packets_.size() == most_packets) return;
    packets_.push_back({path, {bytes.begin(), bytes.end()}, endpoint});
    call_.defer();
}

void Relay::lead_to(Inbox* inbox, cep::CommId endpoint)
{
    const std::lock_guard held{mutex_};
    inbox_ = inbox;
    endpoint_ = endpoint;
}

void Relay::end(const std::optional<cep::wire::Mad>& rej)
{
    const std::lock_guard held{mutex_};
    inbox_ = nullptr;
    if (std::exchange(has_ended_, true)) return;
    rej_ = rej;
    if (on_end_ != nullptr) on_end_->defer();
}

Relays::Entry::Entry(Relays& relays, const cep::Manager::Request& request, Socket its_socket)
    : peer_guid{request.peer_guid},
      relay{std::make_shared<Relay>(request.path)},
      socket{std::move(its_socket)},
      work{std::in_place, relays.reactor_},
      timer{relays.reactor_,
            [&relays, key = Key{request.path.remote.ip, request.peer_id}] { relays.on_timer(key); }}
{
    relay->on_end_ = &timer;
}

Relays::Entry::~Entry()
{
    const std::lock_guard held{relay->mutex_};
    relay->on_end_ = nullptr;
}

std::shared_ptr<Relay> Relays::add(const cep::Manager::Request& request, const Socket& socket)
{
    const Key key{request.path.remote.ip, request.peer_id};
    entries_.erase(key);
    return entries_.try_emplace(key, *this, request, socket).first->second.relay;
}

/// Its Relay has ended. The entry stays for a timewait, so that a late REQ is not taken as new.
void Relays::on_timer(const Key& key)
{
    Entry& entry = entries_.at(key);
    if (!entry.work) {
        entries_.erase(key);
        return;
    }
    entry.socket.reset();
    entry.work.reset();
    entry.timer.set_after(cep::Manager::Config{}.timewait);
}

bool Relays::pass_on(const cep::Path& path, const cep::wire::Packet& packet, cep::Bytes mad)
{
    const auto found = entries_.find({path.remote.ip, packet.local_id});
    if (found == entries_.end()) return false;
    const auto* req = std::get_if<cep::wire::Req>(&packet.body);
    if (req != nullptr && req->ca_guid != found->second.peer_guid) return false;

    Relay& relay = *found->second.relay;
    std::unique_lock held{relay.mutex_};
    if (relay.inbox_ != nullptr) relay.inbox_->pass(path, mad, relay.endpoint_);
    if (!relay.has_ended_) return true;
    held.unlock(); // The REJ no longer changes.
    if (req != nullptr && relay.rej_) send_(path, *relay.rej_);
    return req != nullptr;
}

} // namespace ndcm::ndi::roce
