// A capture file, as the frames in it that may be RDMA.
#pragma once

#include <cep/framing.hpp>

#include <memory>
#include <string>
#include <vector>

struct pcap; // NOLINT(readability-identifier-naming)

namespace ndcm::cli::explain {

/// Where a packet is in its file.
struct Place {
    std::uint64_t packet = 0; // From 1, as Wireshark counts.
    cep::Duration time{};     // Since 1970.
};

/// What an ICMP message says of a datagram.
enum class Icmp : std::uint8_t { port_unreachable, unreachable, too_big };

struct Captured {
    Place place;
    cep::framing::Frame frame; // Valid until the next is read.
    std::optional<Icmp> icmp;  // If set, the frame is the one that this message quotes.
    bool is_copy = false;      // The capture has shown this very packet already.
};

class Capture {
public:
    /// "-" is the standard input. Throws if it is no capture, or of a link that we cannot read.
    explicit Capture(const std::string& path);

    /// Empty at the end of the file, or of its readable part.
    std::optional<Captured> next();

    /// For messages.
    [[nodiscard]] const std::string& name() const { return name_; }
    /// Of the last packet so far, of any kind.
    [[nodiscard]] Place end() const { return place_; }
    /// Why the file could not be read to its end, if so.
    [[nodiscard]] const std::string& damage() const { return damage_; }

    /// The fewest bytes that were kept of a packet, if any was cut short.
    [[nodiscard]] std::optional<std::size_t> snap_length() const { return snap_length_; }

private:
    struct Sighting {
        std::size_t hash = 0;
        std::uint64_t interface = 0;
        std::uint64_t naks = 0; // In the capture so far.
        cep::Duration time{};
    };

    [[nodiscard]] std::optional<Captured> read(cep::Bytes bytes) const;
    bool is_copy(cep::Bytes bytes, const Captured& captured);

    std::string name_;
    std::unique_ptr<pcap, void (*)(pcap*)> file_;
    int link_type_ = 0;
    Place place_;
    std::string damage_;
    std::optional<std::size_t> snap_length_;
    std::vector<Sighting> recent_{4096}; // By hash.
    std::uint64_t naks_ = 0;
};

} // namespace ndcm::cli::explain
