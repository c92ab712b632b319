#include <ndi/completion.hpp>

#include <ndi/base/category.hpp>

namespace ndcm::ndi {
namespace {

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

error_code make_error_code(Status status)
{
    static const Category category{"ndcm.completion", 0x6e64'636d'2e77'6373, meaning_of_status};
    if (status == Status::success) return {};
    return {static_cast<int>(status), category};
}

} // namespace ndcm::ndi
