// The text and the portable condition of each Errc and Status.
#include <ndi/error.hpp>

#include <ndi/completion.hpp>

namespace ndcm::ndi {
namespace {

struct Meaning {
    boost::system::errc::errc_t condition;
    const char* text;
};

/// An error category that is one function.
class Category final : public boost::system::error_category {
public:
    /// `id` makes copies in different shared objects compare equal.
    constexpr Category(const char* name, std::uint64_t id, Meaning (*meaning_of)(int))
        : error_category{id}, name_{name}, meaning_of_{meaning_of}
    {}

    [[nodiscard]] const char* name() const noexcept override { return name_; }
    [[nodiscard]] std::string message(int value) const override { return meaning_of_(value).text; }

    [[nodiscard]] boost::system::error_condition
    default_error_condition(int value) const noexcept override
    {
        return meaning_of_(value).condition;
    }

private:
    const char* name_;
    Meaning (*meaning_of_)(int);
};

Meaning meaning_of(int value)
{
    namespace errc = boost::system::errc;
    switch (static_cast<Errc>(value)) {
    case Errc::bad_address:
        return {errc::invalid_argument, "not a usable address; write HOST:PORT or [IPV6]:PORT"};
    case Errc::bad_argument:
        return {errc::invalid_argument, "an argument or option is out of range"};
    case Errc::name_not_found:
        return {errc::no_such_device_or_address, "the host name could not be looked up"};
    case Errc::address_not_local:
        return {errc::address_not_available,
                "the address is not one of this machine's; `ndcm info` lists them"};
    case Errc::address_in_use:
        return {errc::address_in_use, "the port is already in use; choose another, or 0 for any"};
    case Errc::unreachable: return {errc::host_unreachable, "the peer cannot be reached"};
    case Errc::no_device:
        return {errc::no_such_device, "no RDMA device serves the address; `ndcm info` says why"};
    case Errc::device_unusable:
        return {errc::network_down,
                "the RDMA device is present but unusable; `ndcm info` says why"};
    case Errc::device_removed: return {errc::no_such_device, "device removed"};
    case Errc::not_supported: return {errc::not_supported, "the adapter does not support that"};
    case Errc::wrong_state:
        return {errc::operation_not_permitted, "the object's state does not allow the call"};
    case Errc::not_connected: return {errc::not_connected, "no connection has been established"};
    case Errc::private_data_too_long:
        return {errc::message_size,
                "too much private data: InfiniBand and RoCE carry 56 bytes with "
                "a request, 196 with a reply and 148 with a reject"};
    case Errc::too_many_connections:
        return {errc::no_buffer_space, "the table of connections is full; close some"};
    case Errc::no_listener:
        return {errc::connection_refused, "rejected: nobody listens on that port (reason 8); check "
                                          "the port, and that the server is running"};
    case Errc::rejected:
        return {errc::connection_refused,
                "rejected by the peer; the connector has its reason and private data"};
    case Errc::peer_gave_up:
        return {errc::connection_aborted, "the peer gave up or went away during the handshake"};
    case Errc::depth_mismatch:
        return {errc::protocol_error,
                "the peer's reply takes more reads than we can serve; lower its init_depth"};
    case Errc::timed_out:
        return {errc::timed_out,
                "the peer did not answer in time; check that it is up, or raise the timeout"};
    case Errc::qp_failed: return {errc::connection_reset, "the queue pair failed or was closed"};
    case Errc::queue_full:
        return {errc::resource_unavailable_try_again,
                "the queue is full; poll for completions first, or make it deeper"};
    case Errc::too_many_buffers:
        return {errc::argument_list_too_long,
                "more buffers than the queue's max_buffers, or the adapter's max_read_buffers"};
    case Errc::message_too_long:
        return {errc::message_size,
                "longer than the adapter's max_message, or if inline, the QP's max_inline"};
    case Errc::needs_registration:
        return {errc::message_size, "more unregistered memory than the adapter can copy for this "
                                    "request; register a MemoryRegion"};
    case Errc::no_read_depth:
        return {errc::operation_not_permitted,
                "no reads or atomics: the connection's init_depth is 0; ask "
                "for more, and have the peer offer resp_res"};
    case Errc::locked_memory_limit:
        return {errc::not_enough_memory,
                "RLIMIT_MEMLOCK allows no more locked memory; raise `ulimit -l`"};
    case Errc::forked:
        return {errc::bad_file_descriptor,
                "inherited through fork(), and of use only to the parent; make a new one"};
    case Errc::address_moved:
        return {errc::network_reset,
                "our address has moved to another port; open the adapter anew, and connect again"};
    case Errc::receive_too_small:
        return {errc::message_size, "this receive resumes a cancelled one, and is too small for "
                                    "its message; make it as large as that one"};
    case Errc::misaligned:
        return {errc::invalid_argument, "the address of an atomic must be a multiple of 8"};
    }
    return {errc::invalid_argument, "unknown error"};
}

Meaning meaning_of_status(int value)
{
    namespace errc = boost::system::errc;
    switch (static_cast<Status>(value)) {
    case Status::success: return {errc::success, "success"};
    case Status::local_length:
        return {errc::message_size, "the message is longer than the receive; post a larger one"};
    case Status::local_operation: return {errc::io_error, "the device refused the request"};
    case Status::local_protection:
        return {errc::bad_address, "a local buffer is not inside the region of its key, or that "
                                   "region is gone, in another domain or not writable"};
    case Status::flushed:
        return {errc::operation_canceled,
                "flushed: the connection ended first; a send or a write may still have arrived"};
    case Status::window_bind:
        return {errc::permission_denied,
                "the window cannot be bound or invalidated so; check its state, the domain, the "
                "range, and that the region has Access::bind_windows"};
    case Status::bad_response: return {errc::protocol_error, "the peer's response made no sense"};
    case Status::local_access:
        return {errc::permission_denied, "the peer used a key that it may not use"};
    case Status::remote_invalid_request:
        return {errc::protocol_error, "the peer refused the request: its receive is too short, or "
                                      "it serves no such operation"};
    case Status::remote_access:
        return {errc::permission_denied,
                "the peer refused access; check the remote key, address, length and rights"};
    case Status::remote_operation:
        return {errc::io_error, "the peer could not carry out the request; check its receive"};
    case Status::retry_exceeded:
        return {errc::timed_out, "the peer stopped acknowledging; it may be dead, cut off or "
                                 "stalled, or the path may drop large packets"};
    case Status::rnr_retry_exceeded:
        return {errc::timed_out,
                "the peer posted no receive in time; post earlier, or raise rnr_retry"};
    case Status::queue_overflow:
        return {errc::no_buffer_space,
                "the completion queue overflowed; poll more often, or make it larger"};
    case Status::fatal: break;
    }
    return {errc::io_error, "the device failed"};
}

} // namespace

error_code make_error_code(Errc errc)
{
    static const Category category{"ndcm", 0x6e64'636d'2e6e'6469, meaning_of};
    return {static_cast<int>(errc), category};
}

error_code make_error_code(Status status)
{
    static const Category category{"ndcm.completion", 0x6e64'636d'2e77'6373, meaning_of_status};
    if (status == Status::success) return {};
    return {static_cast<int>(status), category};
}

std::string_view name(Phase phase)
{
    switch (phase) {
    case Phase::setup: return "setup";
    case Phase::address: return "address";
    case Phase::route: return "route";
    case Phase::reply: return "reply";
    case Phase::accept: return "accept";
    case Phase::complete: return "complete";
    case Phase::connected: return "connected";
    case Phase::disconnect: return "disconnect";
    }
    return "?";
}

} // namespace ndcm::ndi
