#pragma once

#include <ndi/os/errors.hpp>
#include <ndi/os/machine.hpp>
#include <ndi/roce/packet.hpp>

#include <map>

namespace ndcm::ndi::roce {

using Socket = std::shared_ptr<os::UdpSocket>;

/// A context's UDP sockets, by address. Each is open while a listener or a connection holds it.
/// The initiators' stays open for up to a second longer while the context has other work, since
/// opening a socket costs as much as a handshake.
class Sockets {
public:
    Sockets(os::Poller& poller, os::UdpSocket::Receiver& receiver)
        : poller_{poller}, receiver_{receiver}
    {}

    /// The socket that serves `address`, or null.
    [[nodiscard]] Socket find(const cep::Address& address) const
    {
        if (Socket socket = find_exactly(address)) return socket;
        const cep::IpAddress any =
            address.ip.is_v4() ? cep::IpAddress::v4(0, 0, 0, 0) : cep::IpAddress{};
        if (Socket socket = find_exactly({any, address.port})) return socket;
        if (Socket socket = find_exactly({.port = address.port})) return socket;
        if (address.ip.is_v4() || address.ip.is_wildcard()) return nullptr;
        return find_exactly({.port = address.port, .scope = cep::Address::ipv6_only});
    }

    /// The same, bound now if need be. Port 0 gets a new socket. Throws.
    [[nodiscard]] Socket at(const Address& address)
    {
        if (Socket socket = address.port == 0 ? nullptr : find(address)) {
            if (socket->is_inherited()) throw Error{os::port_in_use(address)}; // By the parent.
            return socket;
        }

        std::erase_if(sockets_, [](const auto& entry) { return entry.second.expired(); });
        Socket socket = poller_.machine().open_udp(poller_, address, receiver_);
        sockets_[socket->address()] = socket;
        return socket;
    }

    /// The socket on the standard port of `address`, or null if another program has that.
    [[nodiscard]] Socket on_standard_port(const Address& address)
    try {
        return at(address.with_port(standard_port));
    } catch (const Error&) {
        return nullptr;
    }

    /// The socket that all connections from `address` start from, and that requests which were
    /// handed over answer from. Throws.
    [[nodiscard]] Socket for_initiators(const Address& address)
    {
        const Address key = address.with_port(0);
        Socket socket = sockets_[key].lock();
        if (!socket) {
            socket = at(key);
            sockets_[key] = socket;
        }
        kept_ = socket;
        if (!release_.is_set()) release_.set_after(std::chrono::seconds{1});
        return socket;
    }

    /// From now on, only connections hold the initiators' socket.
    void release_kept()
    {
        release_.stop();
        kept_.reset();
    }

    /// Throws unless `address` is a wildcard or one of this machine's.
    void check_local(const Address& address)
    {
        const Address key = address.with_port(0);
        if (address.ip.is_wildcard() || !sockets_[key].expired()) return;
        poller_.machine().check_local(key);
    }

    [[nodiscard]] bool any_open() const
    {
        return std::ranges::any_of(sockets_,
                                   [](const auto& entry) { return !entry.second.expired(); });
    }

    /// This is the child of a fork(). Its new connections get sockets of their own.
    void on_fork()
    {
        for (const auto& [address, weak] : sockets_) {
            if (const Socket socket = weak.lock()) socket->on_fork();
        }
        std::erase_if(sockets_, [](const auto& entry) { return entry.first.port == 0; });
        release_kept();
    }

private:
    [[nodiscard]] Socket find_exactly(const cep::Address& address) const
    {
        const auto found = sockets_.find(address);
        return found == sockets_.end() ? nullptr : found->second.lock();
    }

    os::Poller& poller_;
    os::UdpSocket::Receiver& receiver_;
    std::map<cep::Address, std::weak_ptr<os::UdpSocket>> sockets_; // Port 0 is the initiators'.
    Socket kept_;
    os::Timer release_{poller_, [this] { kept_.reset(); }};
};

} // namespace ndcm::ndi::roce
