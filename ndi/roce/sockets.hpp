#pragma once

#include <ndi/os/udp_socket.hpp>

#include <map>

namespace ndcm::ndi::roce {

using Socket = std::shared_ptr<os::UdpSocket>;

/// A context's UDP sockets, by address. Each is open while a listener or a connection holds it.
class Sockets {
public:
    Sockets(os::Poller& poller, os::UdpSocket::Receiver& receiver)
        : poller_{poller}, receiver_{receiver}
    {}

    /// The socket that serves `address`, or null.
    [[nodiscard]] Socket find(const cep::Address& address) const;

    /// The same, bound now if need be. Port 0 gets a new socket. Throws.
    [[nodiscard]] Socket at(const Address& address);

    /// The socket on the standard port of `address`, or null if another program has that.
    [[nodiscard]] Socket on_standard_port(const Address& address);

    /// The socket that all connections from `address` start from. Throws.
    [[nodiscard]] Socket for_initiators(const Address& address);

    /// Throws unless `address` is a wildcard or one of this machine's.
    void check_local(const Address& address);

    [[nodiscard]] bool any_open() const;

    /// This is the child of a fork(). Its new connections get sockets of their own.
    void on_fork();

private:
    os::Poller& poller_;
    os::UdpSocket::Receiver& receiver_;
    std::map<cep::Address, std::weak_ptr<os::UdpSocket>> sockets_; // Port 0 is the initiators'.
};

} // namespace ndcm::ndi::roce
