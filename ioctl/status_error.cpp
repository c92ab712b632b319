#include <ioctl/status_error.hpp>

#include <ndi/completion.hpp>
#include <uapi/device.h>

#include <array>

namespace ndcm::ioctl {
namespace {

thread_local std::array<char, 512> last_error{};

ndcm_status status_of(ndi::Errc errc)
{
    using enum ndi::Errc;
    switch (errc) {
    case bad_address:
    case address_not_local: return NDCM_STATUS_INVALID_ADDRESS;
    case misaligned:
    case bad_argument: return NDCM_STATUS_INVALID_PARAMETER;
    case name_not_found: return NDCM_STATUS_BAD_NETWORK_NAME;
    case address_in_use: return NDCM_STATUS_SHARING_VIOLATION;
    case unreachable: return NDCM_STATUS_HOST_UNREACHABLE;
    case no_device: return NDCM_STATUS_NO_SUCH_DEVICE;
    case device_unusable: return NDCM_STATUS_DEVICE_NOT_READY;
    case device_removed: return NDCM_STATUS_DEVICE_REMOVED;
    case not_supported: return NDCM_STATUS_NOT_SUPPORTED;
    case wrong_state: return NDCM_STATUS_INVALID_DEVICE_STATE;
    case not_connected: return NDCM_STATUS_CONNECTION_INVALID;
    case private_data_too_long: return NDCM_STATUS_INVALID_BUFFER_SIZE;
    case too_many_connections:
    case locked_memory_limit: return NDCM_STATUS_INSUFFICIENT_RESOURCES;
    case no_listener:
    case rejected: return NDCM_STATUS_CONNECTION_REFUSED;
    case peer_gave_up:
    case address_moved:
    case depth_mismatch:
    case qp_failed: return NDCM_STATUS_CONNECTION_ABORTED;
    case timed_out: return NDCM_STATUS_IO_TIMEOUT;
    case queue_full: return NDCM_STATUS_NO_MORE_ENTRIES;
    case too_many_buffers: return NDCM_STATUS_DATA_OVERRUN;
    case receive_too_small:
    case message_too_long: return NDCM_STATUS_BUFFER_OVERFLOW;
    case needs_registration: return NDCM_STATUS_ACCESS_VIOLATION;
    case forked: return NDCM_STATUS_INVALID_HANDLE;
    case no_read_depth: return NDCM_STATUS_INVALID_DEVICE_REQUEST;
    }
    return NDCM_STATUS_UNSUCCESSFUL;
}

ndcm_status status_of(ndi::Status status)
{
    using enum ndi::Status;
    switch (status) {
    case success: return NDCM_STATUS_SUCCESS;
    case flushed: return NDCM_STATUS_CANCELLED;
    case local_length:
    case queue_overflow: return NDCM_STATUS_DATA_OVERRUN;
    case local_protection:
    case local_access:
    case remote_access: return NDCM_STATUS_ACCESS_VIOLATION;
    case local_operation:
    case window_bind: return NDCM_STATUS_INVALID_DEVICE_REQUEST;
    case remote_invalid_request: return NDCM_STATUS_DATA_ERROR;
    case bad_response:
    case remote_operation: return NDCM_STATUS_REMOTE_ERROR;
    case retry_exceeded:
    case rnr_retry_exceeded: return NDCM_STATUS_IO_TIMEOUT;
    case fatal: break;
    }
    return NDCM_STATUS_INTERNAL_ERROR;
}

ndcm_status status_of_errno(int number)
{
    switch (number) {
    case ECANCELED: return NDCM_STATUS_CANCELLED;
    case EFAULT: return NDCM_STATUS_ACCESS_VIOLATION;
    case EINVAL: return NDCM_STATUS_INVALID_PARAMETER;
    case EACCES:
    case EPERM: return NDCM_STATUS_ACCESS_DENIED;
    case ENETUNREACH: return NDCM_STATUS_NETWORK_UNREACHABLE;
    case EHOSTUNREACH: return NDCM_STATUS_HOST_UNREACHABLE;
    case ENOMEM: return NDCM_STATUS_NO_MEMORY;
    case EAGAIN:
    case EMFILE:
    case ENFILE:
    case ENOBUFS:
    case ENOSPC: return NDCM_STATUS_INSUFFICIENT_RESOURCES;
    default: return NDCM_STATUS_UNSUCCESSFUL;
    }
}

} // namespace

void require_size(const char* what, std::uint64_t size, std::uint64_t least, std::uint64_t most)
{
    if (size >= least && size <= most) return;
    fail(NDCM_STATUS_INVALID_PARAMETER, std::string{what} + " must be from " +
                                            std::to_string(least) + " to " + std::to_string(most) +
                                            ", not " + std::to_string(size));
}

ndcm_status status_of(const ndi::error_code& error)
{
    if (!error) return NDCM_STATUS_SUCCESS;
    if (error.category() == make_error_code(ndi::Errc::rejected).category())
        return status_of(static_cast<ndi::Errc>(error.value()));
    if (error.category() == make_error_code(ndi::Status::flushed).category())
        return status_of(static_cast<ndi::Status>(error.value()));
    return status_of_errno(error.value());
}

ndcm_status status_of_exception() noexcept
{
    const auto report = [](ndcm_status status, const char* cause) {
        set_last_error(cause);
        return status;
    };
    try {
        throw;
    } catch (const StatusError& error) {
        return report(error.status(), error.what());
    } catch (const boost::system::system_error& error) {
        return report(status_of(error.code()), error.what());
    } catch (const std::system_error& error) {
        return report(status_of_errno(error.code().value()), error.what());
    } catch (const std::bad_alloc&) {
        return report(NDCM_STATUS_NO_MEMORY, "out of memory");
    } catch (const std::exception& error) {
        return report(NDCM_STATUS_INTERNAL_ERROR, error.what());
    }
}

void set_last_error(std::string_view cause) noexcept
{
    last_error[cause.copy(last_error.data(), last_error.size() - 1)] = '\0';
}

} // namespace ndcm::ioctl

const char* ndcm_last_error()
{
    return ndcm::ioctl::last_error.data();
}

const char* ndcm_status_name(ndcm_status status)
{
#define NAME(name)                                                                                 \
    case NDCM_STATUS_##name: return #name
    switch (status) {
        NAME(SUCCESS);
        NAME(TIMEOUT);
        NAME(PENDING);
        NAME(MORE_ENTRIES);
        NAME(BUFFER_OVERFLOW);
        NAME(DEVICE_BUSY);
        NAME(NO_MORE_ENTRIES);
        NAME(UNSUCCESSFUL);
        NAME(ACCESS_VIOLATION);
        NAME(INVALID_HANDLE);
        NAME(INVALID_PARAMETER);
        NAME(NO_SUCH_DEVICE);
        NAME(INVALID_DEVICE_REQUEST);
        NAME(NO_MEMORY);
        NAME(ACCESS_DENIED);
        NAME(BUFFER_TOO_SMALL);
        NAME(DATA_OVERRUN);
        NAME(DATA_ERROR);
        NAME(SHARING_VIOLATION);
        NAME(INSUFFICIENT_RESOURCES);
        NAME(DEVICE_NOT_READY);
        NAME(IO_TIMEOUT);
        NAME(NOT_SUPPORTED);
        NAME(BAD_NETWORK_NAME);
        NAME(INTERNAL_ERROR);
        NAME(CANCELLED);
        NAME(REMOTE_ERROR);
        NAME(INVALID_ADDRESS);
        NAME(DRIVER_INTERNAL_ERROR);
        NAME(INVALID_DEVICE_STATE);
        NAME(INVALID_BUFFER_SIZE);
        NAME(TOO_MANY_ADDRESSES);
        NAME(ADDRESS_ALREADY_EXISTS);
        NAME(CONNECTION_DISCONNECTED);
        NAME(NOT_FOUND);
        NAME(CONNECTION_REFUSED);
        NAME(ADDRESS_ALREADY_ASSOCIATED);
        NAME(ADDRESS_NOT_ASSOCIATED);
        NAME(CONNECTION_INVALID);
        NAME(CONNECTION_ACTIVE);
        NAME(NETWORK_UNREACHABLE);
        NAME(HOST_UNREACHABLE);
        NAME(CONNECTION_ABORTED);
        NAME(DEVICE_REMOVED);
    default: return "UNKNOWN";
    }
#undef NAME
}
