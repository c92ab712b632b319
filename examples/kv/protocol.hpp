// What a client and the server say to each other. Both must have the same byte order.
#pragma once

#include <ndi/buffer.hpp>

#include <optional>
#include <string>

namespace kv {

namespace ndi = ndcm::ndi;

inline constexpr std::size_t max_key = 255;
inline constexpr std::size_t max_value = 4096;
inline constexpr std::size_t max_request = 2 + max_key + max_value;

/// Names the protocol and its version. In the other byte order it does not match.
inline constexpr std::uint64_t protocol = 0x6e64'636d'6b76'0001;

/// The private data of the server's reply. It holds for one connection.
struct Welcome {
    std::uint64_t magic = 0;
    std::uint64_t server_id = 0; ///< Differs each time that a server starts.
    std::uint64_t counter = 0;   ///< The counter's address, or 0 if the device has no atomics.
    ndi::RemoteKey counter_key{};
    ndi::RemoteKey values_key{};
};

enum class Op : std::uint8_t { put = 1, find };

/// Sent as the op, the key's length, the key and the value. A client has one under way at most.
struct Request {
    Op op;
    std::string_view key;
    std::string_view value{};

    [[nodiscard]] std::string encode() const
    {
        std::string message{static_cast<char>(op), static_cast<char>(key.size())};
        return message.append(key).append(value);
    }

    /// Views of `message`, or nothing if it is malformed.
    static std::optional<Request> decode(std::string_view message)
    {
        if (message.size() < 2) return std::nullopt;
        const auto op = static_cast<Op>(message[0]);
        const auto key_size = static_cast<unsigned char>(message[1]);
        const std::string_view rest = message.substr(2);
        if (op != Op::put && op != Op::find) return std::nullopt;
        if (key_size > rest.size() || rest.size() - key_size > max_value) return std::nullopt;
        return Request{op, rest.substr(0, key_size), rest.substr(key_size)};
    }
};

enum class Result : std::uint32_t { stored = 1, full, found, missing };

/// The answer to a Request. A value that was found stays in place, unchanged, until that client
/// sends its next request or its connection ends.
struct Reply {
    Result result{};
    std::uint32_t size = 0;
    std::uint64_t address = 0;
};

} // namespace kv
