#include <ndi/roce/sockets.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/os/network.hpp>
#include <ndi/roce/packet.hpp>

namespace ndcm::ndi::roce {

Socket Sockets::find(const cep::Address& address) const
{
    const cep::Address any{address.ip.is_v4() ? cep::IpAddress::v4(0, 0, 0, 0) : cep::IpAddress{},
                           address.port};
    for (const cep::Address& key : {address, any, cep::Address{.port = address.port}}) {
        const auto found = sockets_.find(key);
        if (Socket socket = found == sockets_.end() ? nullptr : found->second.lock()) return socket;
    }
    return nullptr;
}

Socket Sockets::at(const Address& address)
{
    if (Socket socket = address.port == 0 ? nullptr : find(address)) {
        if (socket->is_inherited()) throw Error{os::port_in_use(address)}; // By the parent.
        return socket;
    }

    std::erase_if(sockets_, [](const auto& entry) { return entry.second.expired(); });
    auto socket = std::make_shared<os::UdpSocket>(poller_, address, receiver_);
    sockets_[socket->address()] = socket;
    return socket;
}

Socket Sockets::on_standard_port(const Address& address)
try {
    return at(address.with_port(standard_port));
} catch (const Error&) {
    return nullptr;
}

Socket Sockets::for_initiators(const Address& address)
{
    const Address key = address.with_port(0);
    Socket socket = sockets_[key].lock();
    if (!socket) socket = at(key);
    sockets_[key] = socket;
    return socket;
}

void Sockets::check_local(const Address& address)
{
    const Address key = address.with_port(0);
    if (address.ip.is_wildcard() || !sockets_[key].expired()) return;
    if (os::is_group(key)) throw Error{os::not_local(key)}; // Linux would bind to it.
    os::bind_socket(os::udp_socket(key), key);
}

bool Sockets::any_open() const
{
    return std::ranges::any_of(sockets_, [](const auto& entry) { return !entry.second.expired(); });
}

void Sockets::on_fork()
{
    for (const auto& [address, weak] : sockets_) {
        if (const Socket socket = weak.lock()) socket->on_fork();
    }
    std::erase_if(sockets_, [](const auto& entry) { return entry.first.port == 0; });
}

} // namespace ndcm::ndi::roce
