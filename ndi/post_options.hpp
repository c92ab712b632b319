#pragma once

#include <ndi/buffer.hpp>

#include <optional>

namespace ndcm::ndi {

/// How to carry out one request. One that makes no sense for it gives Errc::bad_argument.
struct PostOptions {
    /// Leaves no completion if it succeeds. Any number may follow each other.
    bool silent = false;
    /// For a send, or a write with immediate data: wakes a peer that waits for Notify::solicited.
    bool solicited = false;
    /// Starts only once all earlier reads have completed.
    bool fence = false;
    /// For a send or a write: copies the bytes during the call, whatever their keys, so that the
    /// buffers are free when it returns. Up to the QP's max_inline bytes.
    bool inline_data = false;
    /// For a send or a write: a number for the peer's completion. A write then takes a receive.
    std::optional<std::uint32_t> immediate{};
    /// For a send without immediate data: closes the peer's window that has this key.
    std::optional<RemoteKey> invalidate{};
};

} // namespace ndcm::ndi
