#include <ioctl/objects/ports.hpp>

#include <random>

namespace ndcm::ioctl {
namespace {

constexpr unsigned first = 49'152;
constexpr unsigned count = 16'384;

} // namespace

void take_a_dynamic_port(const std::function<bool(std::uint16_t)>& take)
{
    thread_local std::minstd_rand random{std::random_device{}()}; // A device is slow to open.
    const auto start = random() % count;
    for (unsigned i = 0; i < count; ++i) {
        try {
            if (take(static_cast<std::uint16_t>(first + (start + i) % count))) return;
        } catch (const ndi::Error& error) {
            if (error.code() != ndi::Errc::address_in_use) throw;
        }
    }
    fail(NDCM_STATUS_TOO_MANY_ADDRESSES, "every port from 49152 to 65535 is in use");
}

SourcePort::SourcePort(const Adapter& adapter, const ndi::Address& local)
    : engine_{adapter.engine()}, address_{local}
{
    using enum ndi::PortReservation::Sharing;
    if (local.port != 0) {
        // It is not kept, since the client may still bind its listener to this port.
        const ndi::PortReservation is_free{adapter.device(), local.port, with_initiators};
    } else {
        // A client that connects as fast as it can may have more under way than there are ports.
        const bool must_share = engine_.source_ports().size() >= count;
        take_a_dynamic_port([&](std::uint16_t port) {
            address_.port = port;
            if (!must_share && engine_.source_ports().contains(address_)) return false;
            reservation_.emplace(adapter.device(), port, must_share ? with_initiators : none);
            return true;
        });
    }
    entry_ = engine_.source_ports().insert(address_);
}

} // namespace ndcm::ioctl
