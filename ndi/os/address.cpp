#include <ndi/address.hpp>

#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/os/machine.hpp>

#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>

#include <cstring>
#include <memory>
#include <ostream>

namespace ndcm::ndi {
namespace {

constexpr auto npos = std::string_view::npos;

[[noreturn]] void refuse(std::string_view text, std::string_view why)
{
    throw Error{
        failure(Errc::bad_address, Phase::address, "{} is not an address: {}", quoted(text), why)};
}

bool all_of(std::string_view text, std::string_view characters)
{
    return text.find_first_not_of(characters) == npos;
}

struct HostAndPort {
    std::string host;
    std::uint16_t port = 0;
};

HostAndPort split(std::string_view whole)
{
    const std::string_view text = trimmed(whole);
    if (text.empty() || text.find('\0') != npos) refuse(whole, "write HOST:PORT or [IPV6]:PORT");

    std::string_view host = text;
    std::optional<std::string_view> port;
    const std::size_t colon = text.rfind(':');
    if (text.front() == '[') {
        const std::size_t bracket = text.find(']');
        const bool has_port = colon == bracket + 1;
        if (bracket == npos || (!has_port && bracket + 1 != text.size()))
            refuse(whole, "write [IPV6]:PORT");
        host = text.substr(1, bracket - 1);
        if (has_port) port = text.substr(colon + 1);
    } else if (all_of(text, "0123456789")) {
        host = {};
        port = text;
    } else if (colon != npos && (colon == text.find(':') || text.find('%') < colon)) {
        host = text.substr(0, colon);
        port = text.substr(colon + 1);
    }

    const auto number = to_number<std::uint16_t>(port.value_or("0"));
    if (!number) refuse(whole, "the port must be a number from 0 to 65535");
    return {std::string{host}, *number};
}

std::uint32_t interface_index(std::string_view whole, const std::string& name)
{
    std::uint32_t index = if_nametoindex(name.c_str());
    if (index == 0 && os::is_shortage(errno)) os::fail_with_errno("find an interface");
    if (index == 0) index = if_nametoindex(lower_case(name).c_str());
    if (index == 0) index = to_number<std::uint32_t>(name).value_or(0);
    if (index == 0) refuse(whole, "this machine has no interface " + quoted(name));
    return index;
}

} // namespace

std::optional<Address> os::Machine::parse_unless_named(std::string_view text) const
{
    const auto [host, port] = split(text);
    Address address{{cep::IpAddress::v4(0, 0, 0, 0), port}};
    if (host.empty() || host == "*") return has_ipv6() ? Address{}.with_port(port) : address;
    if (inet_pton(AF_INET, host.c_str(), &address.ip.bytes[12]) == 1) return address;

    const std::size_t percent = host.find('%');
    if (inet_pton(AF_INET6, host.substr(0, percent).c_str(), address.ip.bytes.data()) == 1) {
        const auto scope = percent == npos ? 0 : interface_index(text, host.substr(percent + 1));
        if (!address.ip.is_link_local()) return address;
        if (scope == 0)
            refuse(text, "a link-local address needs its interface, as in fe80::1%eth0");
        address.scope = scope;
        return address;
    }
    if (all_of(host, "0123456789.")) refuse(text, "IPv4 has four numbers from 0 to 255");
    if (host.find_first_of(":/%[] ") != npos) refuse(text, "write HOST:PORT or [IPV6]:PORT");
    return std::nullopt;
}

Address Address::parse(std::string_view text)
{
    const std::optional<Address> address = os::Machine::current().parse_unless_named(text);
    if (!address) refuse(text, "it has a host name, which needs resolve()");
    return *address;
}

std::vector<Address> resolve(std::string_view text)
{
    return os::Machine::current().resolve(text);
}

std::vector<Address> os::Machine::resolve(std::string_view text) const
{
    if (const auto address = parse_unless_named(text)) return {*address};

    const auto [host, port] = split(text);
    std::vector<Address> addresses = look_up(host);
    for (Address& address : addresses) address.port = port;
    return addresses;
}

std::vector<Address> os::look_up(const std::string& host)
{
    const addrinfo hints{.ai_socktype = SOCK_DGRAM};
    addrinfo* first = nullptr;
    errno = 0;
    const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first);
    if (error == EAI_MEMORY || (error != 0 && os::is_shortage(errno))) {
        throw Error{os::system_failure(Phase::address, "look up " + quoted(host),
                                       error == EAI_MEMORY ? ENOMEM : errno)};
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, freeaddrinfo};

    std::vector<Address> addresses;
    for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
        const auto address = Address::from_sockaddr(*entry->ai_addr);
        if (address && std::ranges::count(addresses, *address) == 0) addresses.push_back(*address);
    }
    if (addresses.empty()) {
        const bool no_answer = error == EAI_AGAIN || error == EAI_FAIL || error == EAI_SYSTEM;
        throw Error{failure(Errc::name_not_found, Phase::address,
                            "cannot find the host {}: {}; check the {}, or give an address",
                            quoted(host), error == 0 ? "it has no IP address" : gai_strerror(error),
                            no_answer ? "name server" : "name")};
    }
    return addresses;
}

std::optional<Address> Address::from_sockaddr(const sockaddr& address)
{
    Address result{{cep::IpAddress::v4(0, 0, 0, 0)}};
    if (address.sa_family == AF_INET) {
        sockaddr_in v4{};
        std::memcpy(&v4, &address, sizeof v4);
        std::memcpy(&result.ip.bytes[12], &v4.sin_addr, sizeof v4.sin_addr);
        return result.with_port(ntohs(v4.sin_port));
    }
    if (address.sa_family == AF_INET6) {
        const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
        std::memcpy(result.ip.bytes.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
        if (result.ip.is_link_local()) result.scope = v6.sin6_scope_id;
        return result.with_port(ntohs(v6.sin6_port));
    }
    return std::nullopt;
}

sockaddr_storage Address::to_sockaddr() const
{
    sockaddr_storage storage{};
    if (ip.is_v4()) {
        sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
        std::memcpy(&v4.sin_addr, &ip.bytes[12], sizeof v4.sin_addr);
        std::memcpy(&storage, &v4, sizeof v4);
    } else {
        sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
        if (scope != ipv6_only) v6.sin6_scope_id = scope;
        std::memcpy(&v6.sin6_addr, ip.bytes.data(), sizeof v6.sin6_addr);
        std::memcpy(&storage, &v6, sizeof v6);
    }
    return storage;
}

std::string Address::host() const
{
    const sockaddr_storage address = to_sockaddr();
    std::array<char, INET6_ADDRSTRLEN + IF_NAMESIZE> text{};
    getnameinfo(reinterpret_cast<const sockaddr*>(&address), sizeof address, text.data(),
                text.size(), nullptr, 0, NI_NUMERICHOST);
    return text.data();
}

std::string Address::to_string() const
{
    if (port == 0) return host();
    return ip.is_v4() ? fmt::format("{}:{}", host(), port) : fmt::format("[{}]:{}", host(), port);
}

std::ostream& operator<<(std::ostream& out, const Address& address)
{
    return out << address.to_string();
}

} // namespace ndcm::ndi
