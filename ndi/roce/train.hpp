#pragma once

#include <ndi/roce/rc/packet.hpp>
#include <ndi/roce/socket.hpp>

namespace ndcm::ndi::roce {

/// How a packet leaves.
struct Way {
    std::shared_ptr<Socket> socket;
    cep::Path path;
    std::uint8_t traffic_class = 0;

    friend bool operator==(const Way&, const Way&) = default;
};

/// Packets that go one way in one system call, and that the kernel cuts apart again. For that they
/// must have one size, and only the last may be shorter.
///
/// It is for loopback alone: the kernel numbers the pieces in their IP id, which the ICRC covers.
class Train {
public:
    /// Where to write the next packet, so that add() need not copy it. Good until add().
    [[nodiscard]] rc::PacketRoom room()
    {
        return rc::PacketRoom{&bytes_[size_], rc::largest_packet};
    }

    /// Sends what it has first, if `packet` does not fit behind that.
    void add(const Way& way, cep::Bytes packet);

    /// Sends what it has.
    void depart();

private:
    static constexpr std::size_t most_packets = 64; // The kernel's limits.
    static constexpr std::size_t most_bytes = 63'000;

    std::array<std::byte, most_bytes + rc::largest_packet> bytes_;
    Way way_;
    std::size_t size_ = 0;
    std::size_t each_ = 1;
};

} // namespace ndcm::ndi::roce
