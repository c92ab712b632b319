// Text into Address::parse(), which looks no name up.
#include "fuzz.hpp"

#include <ndi/address.hpp>
#include <ndi/error.hpp>

#include <sys/socket.h>

namespace ndcm::fuzz {
namespace {

using ndi::Address;

std::string text_from(Choices& choices)
{
    static constexpr std::array words{
        "[", "]",   ":",   "::",   ".",     "%",     "*",     " ",    "lo",   "LO",        "0",
        "1", "255", "256", "7471", "65535", "65536", "fe80:", "FFFF", "host", "127.0.0.1", "::1"};
    std::string text;
    const bool of_words = choices.one_in(2);
    while (!choices.empty()) {
        if (of_words) {
            text += choices.among(words);
        } else {
            text += choices.any<char>();
        }
    }
    return text;
}

void check(const Address& address)
{
    const sockaddr_storage storage = address.to_sockaddr();
    expect(Address::from_sockaddr(reinterpret_cast<const sockaddr&>(storage)) == address,
           "an address survives as a sockaddr");
    expect(Address::parse(address.to_string()) == address, "an address survives as text");
    expect((address.scope != 0) == address.ip.is_link_local(), "just link-local has a scope");
}

void check(const ndi::Error& error)
{
    const std::string_view message = error.what();
    expect(error.code() == ndi::Errc::bad_address, "bad text is a bad address");
    expect(std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }),
           "an error is printable");
}

} // namespace
} // namespace ndcm::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace ndcm;
    fuzz::Choices choices{data, size};
    std::optional<ndi::Address> address;
    try {
        address = ndi::Address::parse(fuzz::text_from(choices));
    } catch (const ndi::Error& error) {
        fuzz::check(error);
    }
    if (address) fuzz::check(*address);
    return 0;
}
