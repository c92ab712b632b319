#pragma once

#include <ndi/base/statistics.hpp>
#include <ndi/rc/packet.hpp>
#include <ndi/roce/capture.hpp>
#include <ndi/roce/impairment.hpp>

namespace ndcm::ndi::roce {

/// Wraps the sockets. Every packet in either direction gets its ICRC, its faults and its place in
/// the capture here. Packets leave through a GsoBatch; the rest needs the context lock.
class Wire final : os::UdpSocket::Receiver, Pinned {
public:
    /// `receiver` gets the packets that are intact, each with the path to answer on.
    Wire(os::Poller& poller, Statistics& statistics, os::UdpSocket::Receiver& receiver);
    virtual ~Wire() = default;

    [[nodiscard]] Sockets& sockets() { return sockets_; }

    void start_capture(const std::string& path);
    void stop_capture();
    void set_faults(const Faults& faults);
    [[nodiscard]] bool is_device_absent() const;

    /// Sends at once what faults have delayed, and drops what was to arrive.
    void send_held() { deliver(cep::Time::max(), false); }
    void drop_held();

    void on_fork();

private:
    friend class GsoBatch;

    /// Captures a packet that is leaving. True if faults have dealt with it.
    bool intercept(const AddressVector& route, cep::Bytes packet);
    int admit(const AddressVector& route, cep::Bytes packet);
    std::optional<Impairment::Packet> release(cep::Time time);
    void deliver(cep::Time time, bool takes_in);

    void on_datagram(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class) override;

    void on_undelivered(const cep::Path& path, cep::Bytes quoted, int error) override
    {
        receiver_.on_undelivered(path, quoted, error);
    }

    void on_batch_end() override { receiver_.on_batch_end(); }
    void take_in(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class);
    void on_no_memory();
    [[nodiscard]] bool is_from_ourselves(const cep::Path& path) const;

    os::Poller& poller_;
    Statistics& statistics_;
    os::UdpSocket::Receiver& receiver_;
    Sockets sockets_;

    // The flags change under both locks, so that a packet needs no lock while they are false.
    os::Mutex mutex_{os::Rank::wire};
    std::atomic<bool> is_capturing_ = false;
    std::atomic<bool> has_faults_ = false;
    Capture capture_;
    std::unique_ptr<Impairment> impairment_;
    os::Timer delivery_;
};

/// Sends packets. On loopback, those that take one route and have one size leave in one system call
/// (GSO), of which only the last may be shorter. Elsewhere the kernel would number them in their IP
/// id, which the ICRC covers. One thread at a time may use it.
class GsoBatch : Pinned {
public:
    explicit GsoBatch(Wire& wire) : wire_{wire} {}

    /// Where to write the next packet, so that add() need not copy it. Valid until add().
    [[nodiscard]] rc::PacketRoom room()
    {
        return rc::PacketRoom{&bytes_[size_], rc::largest_packet};
    }

    /// Fills in the ICRC, and sends `packet` by the next flush(). False if it is too large for the
    /// route.
    bool add(const AddressVector& route, std::span<std::byte> packet);
    void flush();

private:
    static constexpr std::size_t most_packets = 64; // The kernel's limits.
    static constexpr std::size_t most_bytes = 63'000;

    Wire& wire_;
    AddressVector route_;
    std::size_t size_ = 0;
    std::size_t segment_ = 1;
    std::array<std::byte, most_bytes + rc::largest_packet> bytes_;
};

} // namespace ndcm::ndi::roce
