// Requests and their completions.
#pragma once

#include <ndi/buffer.hpp>
#include <ndi/error.hpp>

#include <cstdint>
#include <optional>

namespace ndcm::ndi {

/// What a request does.
enum class Opcode : std::uint8_t {
    send,
    write,
    read,
    bind,
    invalidate,
    receive,
    receive_write, ///< A receive that was taken by a write with immediate data, and not filled.
    fetch_add,
    compare_swap,
};

/// How to carry out one request. One that makes no sense for it gives Errc::bad_argument.
struct PostOptions {
    /// Leaves no completion if it succeeds. Any number may follow each other.
    bool silent = false;
    /// For a send, or a write with immediate data: wakes a peer that waits for Notify::solicited.
    bool solicited = false;
    /// Starts only once all earlier reads and atomics have completed.
    bool fence = false;
    /// For a send or a write: copies the bytes during the call, whatever their keys, so that the
    /// buffers are free when it returns. Up to the QP's max_inline bytes.
    bool inline_data = false;
    /// For a send or a write: a number for the peer's completion. A write then takes a receive.
    std::optional<std::uint32_t> immediate{};
    /// For a send without immediate data: closes the peer's window that has this key.
    std::optional<RemoteKey> invalidate{};
};

/// How a request ended, with the numbers of the verbs. Any but `success` ends the connection, and
/// the QP's other requests are then `flushed`. It converts to an error_code that names the cause.
enum class Status : std::uint8_t {
    success = 0,
    local_length = 1,     ///< The message was too long for this receive.
    local_operation = 2,  ///< The device refused the request.
    local_protection = 4, ///< A buffer is outside its region, or its key, domain or access wrong.
    flushed =
        5, ///< The QP stopped first. It may have arrived. Equals std::errc::operation_canceled.
    window_bind = 6,            ///< A bind or an invalidate was refused.
    bad_response = 7,           ///< The peer's answer made no sense.
    local_access = 8,           ///< The peer's request for this receive broke our protection.
    remote_invalid_request = 9, ///< Too long for the peer's receive, or a read or an atomic that
                                ///< it does not serve.
    remote_access = 10,         ///< The remote key, domain, bounds or access right is wrong.
    remote_operation = 11,      ///< The peer could not carry it out.
    retry_exceeded = 12,        ///< The peer stopped acknowledging. Equals std::errc::timed_out.
    rnr_retry_exceeded = 13,    ///< It posted no receive in time. Equals std::errc::timed_out.
    fatal = 19,                 ///< Any other error of the device.
    queue_overflow = 255, ///< Of no request: later completions were lost. See CompletionQueue.
};

/// Lets a Status stand wherever an error_code is wanted. `success` is no error.
error_code make_error_code(Status status);

/// The end of one request.
struct Completion {
    std::uint64_t context = 0;    ///< As it was posted.
    std::uint64_t qp_context = 0; ///< Of its QP; with a shared queue, of the QP that received.
    Opcode opcode = Opcode::send;
    Status status = Status::success;
    std::uint32_t vendor_error = 0;         ///< The device's own code for a failure.
    std::size_t length = 0;                 ///< The bytes that were moved. 0 after a failure.
    std::optional<std::uint32_t> immediate; ///< Of a receive: what the peer sent along.
    std::optional<RemoteKey> invalidated;   ///< Of a receive: the window that the peer revoked.
    std::uint64_t original = 0; ///< Of an atomic: what the peer's memory held before it.
};

/// What ends a wait on a CompletionQueue. Each kind includes those before it.
enum class Notify : std::uint8_t {
    errors,    ///< The queue itself fails: it overflows, or its device is removed.
    solicited, ///< A request fails, or a message arrives that its sender marked as solicited.
    any,       ///< Any completion.
};

} // namespace ndcm::ndi

template <>
struct boost::system::is_error_code_enum<ndcm::ndi::Status> : std::true_type {};
