#pragma once

#include <cep/private_data.hpp>
#include <ndi/address.hpp>
#include <ndi/capabilities.hpp>
#include <ndi/options.hpp>

namespace ndcm::ndi {

/// The entry of a port's GID table that packets leave under.
struct Gid {
    std::optional<unsigned> index; ///< Empty where there is no table: on roce and iWARP.
    std::string type;              ///< "IB", "RoCE v1" or "RoCE v2". Empty on iWARP.
};

/// What an adapter is, and what it can do. Ask these rather than which fabric it is on.
struct AdapterInfo {
    Fabric fabric = Fabric::roce;  ///< Never Fabric::automatic.
    Address address;               ///< With port 0.
    std::string interface;         ///< The network interface that has the address.
    std::string device;            ///< The RDMA device, such as "mlx5_0". Empty on roce.
    std::string transport;         ///< "InfiniBand", "RoCE" or "iWARP".
    cep::Mtu mtu = cep::Mtu::b256; ///< The largest path MTU of its port.

    cep::Depths max_depths;           ///< What wishes are lowered to.
    cep::DataLimits max_private_data; ///< More is an error.
    /// Whether private data arrives with its own length. If not, more follows: zeros up to the
    /// limit, or on iWARP up to 4 bytes of any value.
    bool exact_private_data = false;
    /// Whether an accept waits for the initiator to complete, so that it can still reject. If
    /// not, as on iWARP, completing does nothing and rejecting the reply is a disconnect.
    bool has_rtu = true;

    Capabilities can; ///< Of its data path.

    std::uint8_t port = 1;  ///< Of the device.
    std::string port_state; ///< As of now: "active", "down", "removed".
    /// The one that the kernel prefers for the address. A trace shows the one that a QP got.
    Gid gid;

    /// The kernel's driver, such as "mlx5" or "rxe". "unknown" for one that ndcm has no facts
    /// about, and treats with caution. "ndcm" on roce.
    std::string driver;
    std::string firmware; ///< Its version as the device gives it. Empty on roce.

    /// Whether it can tell a closed port from a reject that has no private data. If not, both give
    /// Errc::rejected, and a host name's next address is tried after either.
    bool tells_closed_port = true;
};

} // namespace ndcm::ndi
