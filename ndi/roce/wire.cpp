#include <ndi/roce/wire.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/roce/packet.hpp>

#include <cstring>

namespace ndcm::ndi::roce {

Wire::Wire(os::Poller& poller, Statistics& statistics, os::UdpSocket::Receiver& receiver)
    : poller_{poller},
      statistics_{statistics},
      receiver_{receiver},
      sockets_{poller, *this},
      delivery_{poller, [this] { deliver(poller_.now(), true); }}
{}

void Wire::on_fork()
{
    sockets_.on_fork();
    const std::lock_guard held{mutex_};
    is_capturing_ = false;
    capture_ = {}; // It stays with the parent.
}

bool GsoBatch::add(const AddressVector& route, std::span<std::byte> packet)
{
    cep::framing::seal(route.path.local, route.path.remote, packet, fast_crc32);
    wire_.statistics_.packets_sent.fetch_add(1, std::memory_order_relaxed);
    if (wire_.intercept(route, packet)) return true;
    if (!route.path.remote.ip.is_loopback())
        return route.socket->send(route.path, packet, route.traffic_class);

    const bool fits = route == route_ && packet.size() <= segment_ && size_ % segment_ == 0 &&
                      size_ / segment_ < most_packets && size_ + packet.size() <= most_bytes;
    if (!fits) {
        flush();
        route_ = route;
        segment_ = packet.size();
    }
    if (packet.data() != &bytes_[size_]) std::memmove(&bytes_[size_], packet.data(), packet.size());
    size_ += packet.size();
    return true;
}

void GsoBatch::flush()
{
    if (size_ == 0) return;
    const auto [socket, path, traffic_class] = std::move(route_);
    socket->send(path, cep::Bytes{bytes_}.first(std::exchange(size_, 0)), traffic_class, segment_);
}

bool Wire::intercept(const AddressVector& route, cep::Bytes packet)
{
    if (is_capturing_) {
        const std::lock_guard held{mutex_};
        capture_.write(poller_.machine().wall_clock(), route.path.local, route.path.remote, packet,
                       route.traffic_class);
    }
    if (!has_faults_) return false;
    for (int copies = admit(route, packet); copies != 0; --copies)
        route.socket->send(route.path, packet, route.traffic_class);
    return true;
}

void Wire::on_datagram(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class)
try {
    // A packet of our own has had its faults already.
    const bool is_impaired = has_faults_ && !is_from_ourselves(path);
    for (int copies = is_impaired ? admit({nullptr, path, traffic_class}, bytes) : 1; copies != 0;
         --copies)
        take_in(path, bytes, traffic_class);
} catch (const std::bad_alloc&) {
    on_no_memory();
}

void Wire::take_in(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class)
try {
    ++statistics_.counters.packets_received;
    if (!cep::framing::is_intact(path.remote, path.local, bytes, fast_crc32)) {
        ++statistics_.counters.dropped.bad_icrc;
        return;
    }
    if (is_capturing_ && !is_from_ourselves(path)) {
        const std::lock_guard held{mutex_};
        capture_.write(poller_.machine().wall_clock(), path.remote, path.local, bytes,
                       traffic_class);
    }

    const cep::Path back = is_same_host(path) ? path : cep::framing::answering(path);
    receiver_.on_datagram(back, bytes, traffic_class);
} catch (const std::bad_alloc&) {
    on_no_memory();
}

void Wire::on_no_memory()
{
    os::release_reserve();
    ++statistics_.counters.dropped.no_memory;
}

bool Wire::is_from_ourselves(const cep::Path& path) const
{
    return is_same_host(path) && sockets_.find(path.remote);
}

void Wire::start_capture(const std::string& path)
{
    stop_capture();
    Capture opened{path}; // Without the lock, since opening a pipe waits for its reader.
    const std::lock_guard held{mutex_};
    capture_ = std::move(opened);
    is_capturing_ = true;
}

void Wire::stop_capture()
{
    const std::lock_guard held{mutex_};
    is_capturing_ = false;
    std::exchange(capture_, {}).check_written();
}

void Wire::set_faults(const Faults& faults)
{
    auto impairment = faults.any() ? std::make_unique<Impairment>(faults, poller_.now()) : nullptr;
    send_held();
    const std::lock_guard held{mutex_};
    impairment_.swap(impairment);
    has_faults_ = faults.any();
}

bool Wire::is_device_absent() const
{
    return impairment_ && impairment_->is_device_absent(poller_.now());
}

/// How many copies of the packet pass at once.
int Wire::admit(const AddressVector& route, cep::Bytes packet)
{
    const std::lock_guard held{mutex_};
    if (!impairment_) return 1;
    const std::optional<int> copies = impairment_->admit(poller_.now(), route, packet);
    if (!copies) ++statistics_.injected;
    delivery_.set(impairment_->next_due());
    return copies.value_or(0);
}

std::optional<Impairment::Packet> Wire::release(cep::Time time)
{
    if (!has_faults_) return std::nullopt;
    const std::lock_guard held{mutex_};
    std::optional<Impairment::Packet> packet = impairment_->release(time);
    delivery_.set(impairment_->next_due());
    return packet;
}

/// Lets go of the packets that are due by `time`. Those that were to arrive do so if `takes_in`.
void Wire::deliver(cep::Time time, bool takes_in)
{
    while (const auto packet = release(time)) {
        const auto& [socket, path, traffic_class] = packet->route;
        if (socket) socket->send(path, packet->bytes, traffic_class);
        if (socket || !takes_in) continue;
        take_in(path, packet->bytes, traffic_class);
        on_batch_end();
    }
}

void Wire::drop_held()
{
    while (release(cep::Time::max())) continue;
}

} // namespace ndcm::ndi::roce
