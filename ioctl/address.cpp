#include <ioctl/address.hpp>

#include <ioctl/status_error.hpp>
#include <ndi/adapter.hpp>
#include <uapi/device.h>

#include <algorithm>

namespace ndcm::ioctl {
namespace {

// An IPv4 address is part of its id, since any of 127.0.0.0/8 is local without being listed.
constexpr std::uint64_t ipv4_tag = 0x0200'0004;

} // namespace

ndi::Address from_abi(const ndcm_sockaddr& address)
{
    cep::Address result{.port = swap_network(address.port)};
    if (address.family == NDCM_AF_INET) {
        result.ip =
            cep::IpAddress::v4(address.ipv4[0], address.ipv4[1], address.ipv4[2], address.ipv4[3]);
        return result;
    }
    require(address.family == NDCM_AF_INET6 || address.family == NDCM_AF_INET6_WINDOWS,
            NDCM_STATUS_INVALID_ADDRESS, "the address is neither IPv4 nor IPv6");
    std::ranges::copy(address.ipv6, result.ip.bytes.begin());
    if (result.ip.is_link_local()) result.scope = address.scope_id;
    return result;
}

ndcm_sockaddr to_abi(const ndi::Address& address)
{
    const bool is_v4 = address.ip.is_v4();
    const std::uint16_t family = is_v4 ? NDCM_AF_INET : NDCM_AF_INET6;
    ndcm_sockaddr result{
        .family = family, .port = swap_network(address.port), .scope_id = address.scope};
    std::ranges::copy(address.ip.on_wire(),
                      is_v4 ? std::data(result.ipv4) : std::data(result.ipv6));
    return result;
}

ndi::Address as_local(const ndi::Address& address)
{
    if (address.ip.is_link_local() && address.scope == 0) {
        for (const ndi::Address& local : ndi::local_addresses()) {
            if (local.ip == address.ip) return local;
        }
    }
    return address.with_port(0);
}

std::uint64_t adapter_id(const ndi::Address& local)
{
    if (local.ip.is_v4())
        return ipv4_tag << 32U | boost::endian::load_big_u32(local.ip.on_wire().data());

    std::uint64_t hash = 0xcbf2'9ce4'8422'2325 ^ local.scope; // FNV-1a
    for (const std::uint8_t byte : local.ip.bytes) hash = (hash ^ byte) * 0x100'0000'01b3;
    return std::uint64_t{0x06} << 56U | hash >> 8U;
}

ndi::Address address_of_adapter(std::uint64_t id)
{
    if (id >> 32U == ipv4_tag) {
        ndcm_sockaddr address{.family = NDCM_AF_INET};
        boost::endian::store_big_u32(address.ipv4, static_cast<std::uint32_t>(id));
        return from_abi(address);
    }
    for (const ndi::Address& local : ndi::local_addresses()) {
        if (adapter_id(local) == id) return local;
    }
    fail(NDCM_STATUS_NO_SUCH_DEVICE, "no adapter has that id; resolve a local address first");
}

} // namespace ndcm::ioctl

using namespace ndcm::ioctl;

ndcm_status ndcm_parse_address(const char* text, ndcm_sockaddr* address)
{
    return guarded([&] {
        require_pointer(text != nullptr && address != nullptr);
        *address = to_abi(ndcm::ndi::resolve(text).front());
    });
}

ndcm_status ndcm_format_address(const ndcm_sockaddr* address, char* text, uint32_t size)
{
    return guarded([&] {
        require_pointer(text != nullptr && address != nullptr);
        const std::string whole = from_abi(*address).to_string();
        require(whole.size() < size, NDCM_STATUS_BUFFER_TOO_SMALL, "the address does not fit");
        text[whole.copy(text, size)] = '\0';
    });
}
