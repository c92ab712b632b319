#pragma once

#include <ndi/roce/socket.hpp>

#include <algorithm>

namespace ndcm::ndi::roce {

/// Packets for one peer that leave in one system call, and that the kernel cuts apart again. For
/// that they must have one size, and only the last may be shorter.
///
/// It is for loopback alone: the kernel numbers the pieces in their IP id, which the ICRC covers.
class Train {
public:
    /// Sends what it has first, if `packet` does not fit behind that. Until depart(), the other
    /// arguments must stay the same.
    void add(Socket& socket, const cep::Path& path, cep::Bytes packet, std::uint8_t traffic_class)
    {
        const bool fits = packet.size() <= each_ && size_ % each_ == 0 &&
                          size_ / each_ < most_packets && size_ + packet.size() <= bytes_.size();
        if (!fits) depart(socket, path, traffic_class);
        if (size_ == 0) each_ = packet.size();
        std::ranges::copy(packet, &bytes_[size_]);
        size_ += packet.size();
    }

    void depart(Socket& socket, const cep::Path& path, std::uint8_t traffic_class)
    {
        const cep::Bytes all = cep::Bytes{bytes_}.first(std::exchange(size_, 0));
        if (!all.empty()) socket.send(path, all, traffic_class, each_);
    }

private:
    static constexpr std::size_t most_packets = 64; // The kernel's limit.

    std::array<std::byte, 63'000> bytes_;
    std::size_t size_ = 0;
    std::size_t each_ = 1;
};

} // namespace ndcm::ndi::roce
