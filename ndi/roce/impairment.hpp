#pragma once

#include <ndi/faults.hpp>
#include <ndi/roce/sockets.hpp>

#include <random>

namespace ndcm::ndi::roce {

/// How a packet leaves.
struct AddressVector {
    Socket socket;
    cep::Path path;
    std::uint8_t traffic_class = 0;

    friend bool operator==(const AddressVector&, const AddressVector&) = default;
};

/// Decides what Faults do to each packet, and holds those that they delay. It does no I/O.
class Impairment {
public:
    /// Without a socket, it is arriving.
    struct Packet {
        AddressVector route;
        std::vector<std::byte> bytes;
    };

    Impairment(const Faults& faults, cep::Time now);

    /// How many copies of the packet pass at once. 0 if it is held, and empty if it is lost.
    std::optional<int> admit(cep::Time now, const AddressVector& route, cep::Bytes bytes);

    /// The next held packet that is due by `time`.
    std::optional<Packet> release(cep::Time time);
    [[nodiscard]] std::optional<cep::Time> next_due() const;

    [[nodiscard]] bool is_device_absent(cep::Time now) const
    {
        return is_within(faults_.removal, now);
    }

private:
    [[nodiscard]] bool is_within(const std::optional<Faults::Period>& period, cep::Time now) const;

    Faults faults_;
    cep::Time start_;
    std::mt19937_64 leaving_;
    std::mt19937_64 arriving_;
    std::multimap<cep::Time, Packet> held_;
};

} // namespace ndcm::ndi::roce
