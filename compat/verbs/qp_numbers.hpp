// Programs that connect QPs by themselves exchange only a GID and a QP number. So that many
// processes can share an address, our numbers name the UDP port: port * 256 + slot. The ports are
// from 32,768 up, so bit 23 tells such a number from Soft-RoCE's.
#pragma once

#include <ndi/roce/sockets.hpp>

namespace ndcm::compat::verbs {

/// The UDP port that `qpn` names, if it does.
[[nodiscard]] std::optional<std::uint16_t> port_in(cep::Qpn qpn);

/// A number, and the socket that it names. Destroy it under the context lock.
struct QpNumber {
    cep::Qpn qpn{};
    ndi::roce::Socket socket;
};

/// It needs the context lock. A socket is open while one of its numbers is in use, and gives each
/// only once, so that a peer does not take a new QP for one that is in timewait.
class QpNumbers {
public:
    QpNumbers(ndi::roce::Sockets& sockets, ndi::os::Machine& machine, const ndi::Address& address)
        : sockets_{sockets}, random_{machine}, address_{address}
    {}

    /// Throws.
    [[nodiscard]] QpNumber take();

private:
    [[nodiscard]] ndi::roce::Socket open_socket();

    ndi::roce::Sockets& sockets_;
    ndi::os::Random random_;
    ndi::Address address_;
    std::weak_ptr<ndi::os::UdpSocket> socket_;
    std::uint8_t next_slot_ = 0;
    unsigned slots_left_ = 0;
};

} // namespace ndcm::compat::verbs
