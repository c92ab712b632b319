// What RDMA hardware this machine has, and what is missing if it cannot be used.
#pragma once

#include <ndi/address.hpp>
#include <ndi/error.hpp>

namespace ndcm::ndi::rdmacm {

/// Why librdmacm failed to start, with `error`.
Failure why_unavailable(int error);

/// Why no device would take `local`, although librdmacm works.
Failure why_not_served(const Address& local);

/// Throws unless a request could reach `wildcard`: some active port must serve one of its
/// addresses.
void check_served(const Address& wildcard);

} // namespace ndcm::ndi::rdmacm
