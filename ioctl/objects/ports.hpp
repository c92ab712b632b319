// The ports that listeners and connectors are bound to.
#pragma once

#include <ioctl/objects/adapter.hpp>

namespace ndcm::ioctl {

/// Calls `take` with ports from 49152 to 65535, until it succeeds. For a port that is in use, it
/// returns false or throws Errc::address_in_use. @throws StatusError if all are in use.
void take_a_dynamic_port(const std::function<bool(std::uint16_t)>& take);

/// A connector's address and port. One that is picked is reserved, and is no other connector's
/// until there are more connectors than ports. One that is named may be shared, as clients of
/// Mellanox's provider expect.
class SourcePort : boost::noncopyable {
public:
    /// Port 0 picks a dynamic one. @throws StatusError or ndi::Error if none can be had.
    SourcePort(const Adapter& adapter, const ndi::Address& local);
    ~SourcePort() { engine_.source_ports().erase(entry_); }

    [[nodiscard]] ndi::Address address() const { return address_; }

private:
    Engine& engine_;
    ndi::Address address_;
    std::multiset<cep::Address>::iterator entry_;
    std::optional<ndi::PortReservation> reservation_;
};

} // namespace ndcm::ioctl
