#include <ioctl/call.hpp>

#include <ioctl/file.hpp>
#include <ioctl/status_error.hpp>

#include <utility>

namespace ndcm::ioctl {

void Call::finish(ndcm_status status, std::string_view cause) noexcept
{
    unlink();
    on_cancel_ = nullptr;
    const auto write = std::exchange(on_success_, nullptr);
    try {
        result_.status = map_status(status, status_map_);
        if (file_.is_inherited(serial_)) {
            result_.status = NDCM_STATUS_INVALID_HANDLE;
            cause = "the call was pending at a fork(), and stays with the parent; make it again";
        }
        if (result_.status != NDCM_STATUS_SUCCESS) {
            cause_ = cause.empty() ? ndcm_status_name(result_.status) : cause;
        } else if (write) {
            write(output_);
            result_.bytes = output_.count();
        }
    } catch (...) {
        result_.status = status_of_exception();
    }
    file_.on_finished(*this);
}

void Call::cancel()
{
    if (!on_cancel_) return finish(NDCM_STATUS_CANCELLED);
    std::exchange(on_cancel_, nullptr)();
}

} // namespace ndcm::ioctl
