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

    virtual ~UdpSocket() = default;

    [[nodiscard]] virtual const Address& address() const = 0;

    /// The size of its receive buffer, as the kernel counts.
    [[nodiscard]] virtual std::size_t buffer_size() const = 0;

    /// Never blocks. A full buffer loses the datagram, as a network might. More than `segment`
    /// bytes are cut into datagrams of that size (GSO). False if the kernel knows that the route
    /// cannot carry a datagram of that size.
    bool send(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class,
              std::size_t segment = SIZE_MAX)
    {
        return is_inherited() || transmit(path, bytes, traffic_class, segment);
    }

    /// The child of a fork() shares the socket with its parent. There it does not send, and after
    /// on_fork() does not receive, until take_over().
    [[nodiscard]] bool is_inherited() const { return forks_ != fork_count(); }
    void on_fork() { enable_receiving(false); }
    void take_over()
    {
        forks_ = fork_count();
        enable_receiving(true);
    }

    /// Marks it as this process's, until that closes it or ends. False if another process has.
    virtual bool try_own() { return true; }

protected:
    UdpSocket() = default;

private:
    virtual bool transmit(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class,
                          std::size_t segment) = 0;
    virtual void enable_receiving(bool /*enabled*/) {}

    std::atomic<std::uint64_t> forks_ = fork_count();
};

/// Machine::open_udp() on the real system.
std::shared_ptr<UdpSocket> open_kernel_socket(Poller& poller, const Address& address,
                                              UdpSocket::Receiver& receiver);

} // namespace ndcm::ndi::os
