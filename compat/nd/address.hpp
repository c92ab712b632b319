// Between a client's sockaddrs and the device's.
#pragma once

#include <compat/nd/com.hpp>
#include <uapi/types.h>

#include <cstring>
#include <span>

namespace ndcm::compat::nd {

/// Throws ND_INVALID_ADDRESS for null or an unknown family, and `too_short` if `size` is.
[[nodiscard]] ndcm_sockaddr address_from(const sockaddr* address, std::size_t size,
                                         HRESULT too_short = ND_INVALID_ADDRESS);

/// The size of the address as a sockaddr_in or a sockaddr_in6.
[[nodiscard]] std::size_t size_of(const ndcm_sockaddr& address);

/// Writes it to the client's buffer, with `size` as in require_room().
template <class Size>
void give_address(const ndcm_sockaddr& address, sockaddr* out, Size* size)
{
    require_room(out, size, size_of(address));
    std::memcpy(out, &address, size_of(address));
}

/// The room that fill_list() needs.
[[nodiscard]] std::size_t list_size(std::span<const ndcm_sockaddr> addresses);

/// The entries point at addresses that follow them in the same buffer.
void fill_list(std::span<const ndcm_sockaddr> addresses, SOCKET_ADDRESS_LIST& list);

/// Writes it to the client's buffer, with `size` as in require_room().
template <class Size>
void give_list(std::span<const ndcm_sockaddr> addresses, SOCKET_ADDRESS_LIST* list, Size* size)
{
    require_room(list, size, list_size(addresses));
    fill_list(addresses, *list);
}

} // namespace ndcm::compat::nd
