#pragma once

#include <ndi/faults.hpp>
#include <ndi/roce/socket.hpp>

#include <map>
#include <random>

namespace ndcm::ndi::roce {

/// Carries out Faults, between a Stack and its sockets.
class Impairment : detail::Pinned {
public:
    /// What it works on.
    class Victim {
    public:
        virtual void on_arrival(const cep::Path& path, cep::Bytes bytes,
                                std::uint8_t traffic_class) = 0;
        virtual void on_loss() = 0;
        virtual void on_removal() = 0;

    protected:
        ~Victim() = default;
    };

    Impairment(detail::Runtime& runtime, const Faults& faults, Victim& victim);

    /// Passes a packet on: now, later, twice or never. It leaves through `socket`, or without one
    /// it arrives.
    void carry(std::shared_ptr<Socket> socket, const cep::Path& path, cep::Bytes bytes,
               std::uint8_t traffic_class);

    /// Sends at once what was to leave later, as no timer is going to.
    void flush();

    /// Removes the device if that is due. Timers rest while the context has no work.
    void catch_up();

    [[nodiscard]] bool is_device_absent() const { return is_within(faults_.removal); }

private:
    struct Packet {
        std::shared_ptr<Socket> socket;
        cep::Path path;
        std::vector<std::byte> bytes;
        std::uint8_t traffic_class = 0;
    };

    [[nodiscard]] bool is_within(const std::optional<Faults::Period>& period) const;
    void deliver(const Packet& packet);
    void deliver_due();

    Faults faults_;
    Victim& victim_;
    cep::Time start_ = detail::now();
    std::mt19937_64 leaving_;
    std::mt19937_64 arriving_;
    std::multimap<cep::Time, Packet> held_;
    detail::Timer delivery_;
    std::optional<cep::Time> removal_due_;
    detail::Timer removal_;
};

} // namespace ndcm::ndi::roce
