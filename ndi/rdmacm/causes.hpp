// What the errnos and events of the kernel's connection manager mean to a user.
#pragma once

#include <ndi/address.hpp>
#include <ndi/error.hpp>

namespace ndcm::ndi::rdmacm {

/// Phase::address or Phase::route has failed with the errno `error`.
Failure why_unresolved(Phase phase, const Address& peer, int error);

/// An iWARP connect has failed with the errno `error`, and with no private data.
Failure why_no_iwarp_reply(const Address& peer, int error);

/// The same for ECONNRESET, from a driver where that is never a reject, and where it may be one.
Failure reset_by(const Address& peer);
Failure reset_or_rejected_by(const Address& peer);

/// The kernel has raised RDMA_CM_EVENT_ADDR_CHANGE, or has put `local` on another device.
Failure address_moved(Phase phase, const Address& local);

/// ibv_modify_qp() has given `error`.
Failure why_not_moved(Phase phase, const Address& peer, std::string_view state, int error);

/// A call on an id has failed with `error`, though the peer has not given up.
Failure why_call_failed(Phase phase, std::string_view action, int error);

Failure port_is_down(Phase phase, std::string_view device, unsigned port);

// These are in probe.cpp, and look at what hardware this machine has.

/// Why librdmacm failed to start, with `error`.
Failure why_unavailable(int error);

/// Why no device would take `local`, although librdmacm works.
Failure why_not_served(const Address& local);

/// Throws unless a request could reach `wildcard`: some active port must serve one of its
/// addresses.
void check_served(const Address& wildcard);

} // namespace ndcm::ndi::rdmacm
