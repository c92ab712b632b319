// Addresses as the ABIs write them, and the 64-bit names of adapters.
#pragma once

#include <ndi/address.hpp>
#include <uapi/types.h>

#include <boost/endian/conversion.hpp>

namespace ndcm::ioctl {

/// Between host and network order, either way.
template <class Number>
[[nodiscard]] Number swap_network(Number number)
{
    return boost::endian::native_to_big(number);
}

/// @throws StatusError for an unknown family.
[[nodiscard]] ndi::Address from_abi(const ndcm_sockaddr& address);
[[nodiscard]] ndcm_sockaddr to_abi(const ndi::Address& address);

/// `address` without its port, and if it is link-local and has no scope, with its interface's.
[[nodiscard]] ndi::Address as_local(const ndi::Address& address);

/// ND's adapter id and IBAL's CA GUID for a local address. It is the same in every process.
[[nodiscard]] std::uint64_t adapter_id(const ndi::Address& local);

/// The reverse. @throws StatusError if there is none.
[[nodiscard]] ndi::Address address_of_adapter(std::uint64_t id);

} // namespace ndcm::ioctl
