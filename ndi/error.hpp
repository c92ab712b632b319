#pragma once

#include <cep/messages.hpp>

#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>

#include <optional>
#include <string>

namespace ndcm::ndi {

/// What every operation reports. Besides Errc it may hold an errno, and for an operation that
/// was cancelled or whose object was closed, boost::asio::error::operation_aborted.
using error_code = boost::system::error_code;

/// ndcm's own errors. Each compares equal to the std::errc named beside it.
enum class Errc : std::uint8_t {
    bad_address = 1,       ///< invalid_argument
    bad_argument,          ///< invalid_argument
    name_not_found,        ///< no_such_device_or_address
    address_not_local,     ///< address_not_available
    address_in_use,        ///< address_in_use
    unreachable,           ///< host_unreachable
    no_device,             ///< no_such_device
    device_unusable,       ///< network_down
    device_removed,        ///< no_such_device
    not_supported,         ///< not_supported
    wrong_state,           ///< operation_not_permitted
    not_connected,         ///< not_connected
    private_data_too_long, ///< message_size
    too_many_connections,  ///< no_buffer_space
    no_listener,           ///< connection_refused
    rejected,              ///< connection_refused
    peer_gave_up,          ///< connection_aborted
    depth_mismatch,        ///< protocol_error
    timed_out,             ///< timed_out
    qp_failed,             ///< connection_reset
    queue_full,            ///< resource_unavailable_try_again
    too_many_buffers,      ///< argument_list_too_long
    message_too_long,      ///< message_size
    needs_registration,    ///< message_size
    no_read_depth,         ///< operation_not_permitted
    locked_memory_limit,   ///< not_enough_memory
    forked,                ///< bad_file_descriptor
    address_moved,         ///< network_reset
    receive_too_small,     ///< message_size
    misaligned,            ///< invalid_argument
};

/// Lets an Errc stand wherever an error_code is wanted.
error_code make_error_code(Errc errc);

/// The step at which something failed.
enum class Phase : std::uint8_t {
    setup,      ///< Opening an adapter or a listener, or checking a call's arguments.
    address,    ///< Looking up the peer's name and its link address.
    route,      ///< Finding a path to it.
    reply,      ///< Waiting for the answer to our request.
    accept,     ///< Answering a request, and waiting for the initiator to complete.
    complete,   ///< Taking the reply.
    connected,  ///< After the handshake.
    disconnect, ///< Waiting for the answer to our disconnect.
};

/// The enumerator's name.
[[nodiscard]] std::string_view name(Phase phase);

/// An error with its particulars, which an error_code has no room for.
struct Failure {
    error_code code;
    Phase phase = Phase::setup;
    /// The cause, with addresses and numbers, and what to try. One line of printable text.
    std::string message{};
    /// The peer's reason, if it rejected.
    std::optional<cep::RejectReason> reason{};
    /// With Errc::unreachable: no route leads to the peer's network, as opposed to a silent host.
    bool has_no_route = false;
};

/// What constructors and other immediate calls throw, and so does a failed `co_await`.
class Error : public boost::system::system_error {
public:
    /// code() becomes the failure's code, and what() its message.
    explicit Error(Failure failure) : system_error{failure.code}, failure_{std::move(failure)} {}

    /// The particulars.
    [[nodiscard]] const Failure& failure() const noexcept { return failure_; }

    /// The failure's message.
    [[nodiscard]] const char* what() const noexcept override { return failure_.message.c_str(); }

private:
    Failure failure_;
};

} // namespace ndcm::ndi

template <>
struct boost::system::is_error_code_enum<ndcm::ndi::Errc> : std::true_type {};
