#include <compat/nd/address.hpp>

namespace ndcm::compat::nd {
namespace {

static_assert(sizeof(ndcm_sockaddr) == sizeof(sockaddr_in6));
constexpr std::size_t first_entry = offsetof(SOCKET_ADDRESS_LIST, Address);

} // namespace

ndcm_sockaddr address_from(const sockaddr* address, std::size_t size, HRESULT too_short)
{
    require(address != nullptr, ND_INVALID_ADDRESS);
    require(size >= sizeof(sockaddr_in) && size <= MAXULONG, too_short);
    ndcm_sockaddr result{};
    std::memcpy(&result, address, offsetof(ndcm_sockaddr, ipv6));
    if (result.family == NDCM_AF_INET) return result;

    require(result.family == NDCM_AF_INET6 || result.family == NDCM_AF_INET6_WINDOWS,
            ND_INVALID_ADDRESS);
    require(size >= sizeof result, too_short);
    std::memcpy(&result, address, sizeof result);
    return result;
}

std::size_t size_of(const ndcm_sockaddr& address)
{
    return address.family == NDCM_AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

std::size_t list_size(std::span<const ndcm_sockaddr> addresses)
{
    std::size_t size = first_entry;
    for (const ndcm_sockaddr& address : addresses)
        size += sizeof(SOCKET_ADDRESS) + size_of(address);
    return size;
}

void fill_list(std::span<const ndcm_sockaddr> addresses, SOCKET_ADDRESS_LIST& list)
{
    list.iAddressCount = static_cast<INT>(addresses.size());
    std::byte* entry = reinterpret_cast<std::byte*>(&list) + first_entry;
    std::byte* place = entry + addresses.size() * sizeof(SOCKET_ADDRESS);
    for (const ndcm_sockaddr& address : addresses) {
        new (entry)
            SOCKET_ADDRESS{reinterpret_cast<sockaddr*>(place), static_cast<INT>(size_of(address))};
        std::memcpy(place, &address, size_of(address));
        entry += sizeof(SOCKET_ADDRESS);
        place += size_of(address);
    }
}

} // namespace ndcm::compat::nd
