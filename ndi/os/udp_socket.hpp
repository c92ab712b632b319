#pragma once

#include <ndi/address.hpp>
#include <ndi/os/poller.hpp>

#include <memory>

namespace ndcm::ndi::os {

/// An unconnected UDP socket that many connections share. It knows nothing of RoCE's content. Any
/// thread may send. The rest, its destruction included, needs the context lock.
class UdpSocket : public std::enable_shared_from_this<UdpSocket>, Pinned {
public:
    /// Takes what arrives. It is called from the Poller alone, never from within a send.
    class Receiver {
    public:
        virtual void on_datagram(const cep::Path& path, cep::Bytes bytes,
                                 std::uint8_t traffic_class) = 0;

        /// A datagram that began with `quoted` did not get to `path.remote`. The local IP of `path`
        /// is the socket's, which may be a wildcard.
        virtual void on_undelivered(const cep::Path& path, cep::Bytes quoted, int error) = 0;

        /// Follows every few datagrams, and the last, so that they can be answered together.
        virtual void on_batch_end() = 0;

    protected:
        ~Receiver() = default;
    };

    /// Binds `address`, or throws. `::` takes IPv4 too.
    UdpSocket(Poller& poller, const Address& address, Receiver& receiver);

    [[nodiscard]] const Address& address() const { return address_; }

    /// The size of its receive buffer, as the kernel counts.
    [[nodiscard]] std::size_t buffer_size() const { return buffer_size_; }

    /// Never blocks. A full buffer loses the datagram, as a network might. The kernel cuts more
    /// than `segment` bytes into datagrams of that size (GSO). False if the kernel knows that the
    /// route cannot carry a datagram of that size.
    bool send(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class,
              std::size_t segment = SIZE_MAX);

    /// The child of a fork() shares the socket with its parent. There it does not send, and after
    /// on_fork() does not receive, until take_over().
    [[nodiscard]] bool is_inherited() const { return forks_ != fork_count(); }
    void on_fork();
    void take_over();

    /// Marks it as this process's, until that closes it or ends. False if another process has.
    bool try_own();

private:
    struct Undelivered {
        cep::Address remote;
        std::vector<std::byte> quoted;
        int error = 0;
    };

    /// The most that the kernel joins into one read (GRO).
    using Buffer = std::array<std::byte, 65'536>;

    void on_ready();
    int receive();
    void collect_errors();
    void keep(const cep::Address& remote, cep::Bytes quoted, int error) noexcept;
    void report_errors();

    Receiver& receiver_;
    Descriptor fd_;
    Address address_;
    std::size_t buffer_size_;
    std::atomic<std::uint64_t> forks_ = fork_count();
    std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
    Mutex errors_mutex_{Rank::list};
    std::vector<Undelivered> undelivered_; // Under that.
    std::atomic<bool> has_undelivered_ = false;
    Watcher watcher_;
    Timer report_soon_;
};

} // namespace ndcm::ndi::os
