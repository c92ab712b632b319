#include <compat/verbs/qp_numbers.hpp>

namespace ndcm::compat::verbs {
namespace {

constexpr unsigned slots = 256;
constexpr unsigned first_port = 0x8000;
constexpr unsigned last_port = 0xfffe; // The number 0xffffff means multicast.

constexpr bool fits_in_number(unsigned port)
{
    return port >= first_port && port <= last_port;
}

} // namespace

std::optional<std::uint16_t> port_in(cep::Qpn qpn)
{
    const unsigned port = static_cast<unsigned>(qpn) / slots;
    if (!fits_in_number(port)) return std::nullopt;
    return static_cast<std::uint16_t>(port);
}

QpNumber QpNumbers::take()
{
    ndi::roce::Socket socket = socket_.lock();
    if (!socket || slots_left_ == 0) {
        socket_ = socket = open_socket();
        next_slot_ = static_cast<std::uint8_t>(random_());
        slots_left_ = slots;
    }
    --slots_left_;
    return {cep::Qpn{socket->address().port * slots + next_slot_++}, socket};
}

ndi::roce::Socket QpNumbers::open_socket()
{
    // The kernel's choice avoids reserved ports, and fits unless its range has been changed.
    if (auto socket = sockets_.at(address_); fits_in_number(socket->address().port)) return socket;

    constexpr int most_tries = 256;
    for (int tries = 0; tries < most_tries; ++tries) {
        const ndi::Address address = address_.with_port(
            static_cast<std::uint16_t>(first_port + random_() % (last_port - first_port + 1)));
        try {
            if (!sockets_.find(address)) return sockets_.at(address);
        } catch (const ndi::Error& error) {
            if (error.code() != ndi::Errc::address_in_use) throw;
        }
    }
    ndi::fail(ndi::Errc::address_in_use, "no UDP port from {} up is free on {}", first_port,
              address_);
}

} // namespace ndcm::compat::verbs
