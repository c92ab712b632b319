// The tools of a check: an adapter, waits with timeouts, and memory whose bytes can be checked.
#pragma once

#include <cli/arguments.hpp>
#include <ndi/listener.hpp>

#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

namespace ndcm::cli::check {

/// Ends the row as failed.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args)
{
    throw ndi::Error{{.message = fmt::format(format, std::forward<Args>(args)...)}};
}

/// Thrown by a row that this user's limits or options keep from being tried.
struct Skipped : std::runtime_error {
    using runtime_error::runtime_error;
};

/// The result of one asynchronous operation. The handler may outlive it.
class Operation {
public:
    [[nodiscard]] auto handler() const
    {
        return [result = result_](ndi::error_code error) { *result = error; };
    }
    [[nodiscard]] bool is_done() const { return result_->has_value(); }
    /// Empty until it has failed.
    [[nodiscard]] ndi::error_code error() const { return result_->value_or(ndi::error_code{}); }

private:
    std::shared_ptr<std::optional<ndi::error_code>> result_ =
        std::make_shared<std::optional<ndi::error_code>>();
};

/// One row's use of an adapter. Its context runs only inside the waits.
class Trial {
public:
    Trial(boost::asio::io_context& context, const ndi::Adapter& adapter, ndi::Options options);

    [[nodiscard]] const ndi::Adapter& adapter() const { return adapter_; }
    [[nodiscard]] const ndi::AdapterInfo& info() const { return info_; }
    [[nodiscard]] const ndi::Capabilities& can() const { return info_.can; }
    [[nodiscard]] bool is_iwarp() const { return info_.transport == "iWARP"; }

    /// What the adapter and the options lower a wish to.
    [[nodiscard]] cep::Depths max_depths() const;
    /// Whether a connection with default offers can read.
    [[nodiscard]] bool has_reads() const;

    /// A listener on a free port of the adapter's address.
    [[nodiscard]] ndi::Listener listener() const;
    /// A connector that is bound to that address.
    [[nodiscard]] ndi::Connector connector() const;

    /// Runs the context until `is_done()`. Fails, naming `what`, if the timeout passes first.
    void wait_until(const std::function<bool()>& is_done, std::string_view what);
    ndi::error_code wait(const Operation& operation, std::string_view what);

    /// The request of `initiator`, whose connect is `connect`.
    ndi::Connector take_request(ndi::Listener& listener, const ndi::Connector& initiator,
                                const Operation& connect);

private:
    boost::asio::io_context& context_;
    ndi::Adapter adapter_;
    ndi::AdapterInfo info_;
    ndi::Options options_;
};

/// Runs `body`, and puts `variant` before the message if it fails.
void with_variant(std::string_view variant, const std::function<void()>& body);

/// Bytes of which none is zero. They differ from those of the last calls, so stale data shows.
[[nodiscard]] std::vector<std::byte> pattern(std::size_t size);

/// Fails unless `found` is `expected` and then only zeros.
void expect_bytes(cep::Bytes found, cep::Bytes expected, std::string_view what);

/// Registered memory, zero at first.
class Memory {
public:
    Memory(const ndi::ProtectionDomain& domain, std::size_t size, ndi::Access access)
        : bytes_(size), region_{domain, bytes_, access}
    {}

    [[nodiscard]] std::span<std::byte> bytes() { return bytes_; }
    [[nodiscard]] const ndi::MemoryRegion& region() const { return region_; }

    [[nodiscard]] ndi::MutableBuffer part(std::size_t offset, std::size_t size)
    {
        return {bytes().subspan(offset, size), region_.key()};
    }
    [[nodiscard]] ndi::MutableBuffer all() { return part(0, bytes_.size()); }

    /// Gives its first `size` bytes a new pattern, and returns them.
    ndi::MutableBuffer fill(std::size_t size);
    void clear() { std::ranges::fill(bytes_, std::byte{}); }

private:
    std::vector<std::byte> bytes_;
    ndi::MemoryRegion region_;
};

} // namespace ndcm::cli::check
