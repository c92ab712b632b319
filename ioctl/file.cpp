#include <ioctl/file.hpp>

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <system_error>

namespace ndcm::ioctl {

void Call::finish(ndcm_status status, std::string_view cause) noexcept
{
    unlink();
    on_cancel_ = nullptr;
    const auto write = std::exchange(on_success_, nullptr);
    try {
        result_.status = map_status(status, status_map_);
        if (serial_ < file_.inherited_calls_) {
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

File::~File()
{
    if (descriptor_ >= 0) ::close(descriptor_);
}

void File::inherit() noexcept
{
    inherited_calls_ = calls_made_;
    std::construct_at(&changed_); // Its waiters were not copied, and it would wait for them.
    if (descriptor_ < 0) return;

    // It is readable while calls pend, so that a child that polls it comes to learn of their end.
    readable_ = !pending_.empty() || !finished_.empty();
    const int own = eventfd(readable_ ? 1 : 0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (own < 0 || dup3(own, descriptor_, O_CLOEXEC) < 0) ::close(std::exchange(descriptor_, -1));
    if (own >= 0) ::close(own);
}

void File::close(DeviceLock& lock)
{
    while (!pending_.empty()) pending_.front().cancel();
    session_.reset();
    held_session_.reset();
    changed_.notify_all();
    lock.engine = std::move(engine_);
}

Call& File::add_call(std::uint64_t tag, Output output, StatusMap status_map)
{
    require(pending_.size() + finished_.size() < max_calls, NDCM_STATUS_INSUFFICIENT_RESOURCES,
            "the file has 1048576 pending calls and uncollected results; collect some");
    Calls added;
    Call& call = added.emplace_back(*this, tag, calls_made_++, output, status_map);
    call.place_ = added.begin();
    call.by_tag_ = by_tag_.emplace(tag, &call);
    pending_.splice(pending_.end(), added);
    return call;
}

void File::on_finished(Call& call) noexcept
{
    call.is_finished_ = true;
    if (call.result_.tag == NDCM_BLOCK) {
        unblocked_.splice(unblocked_.end(), pending_, call.place_);
    } else if (callback_) {
        in_callback = true;
        callback_(call);
        in_callback = false;
        erase(pending_, call);
    } else {
        finished_.splice(finished_.end(), pending_, call.place_);
        update_descriptor();
    }
    changed_.notify_all();
}

ndcm_result File::await(DeviceLock& lock, Call& call)
{
    changed_.wait(lock.held, [&] { return call.is_finished_; });
    return collect(unblocked_, call);
}

ndcm_status File::wait(DeviceLock& lock, std::uint64_t tag, std::int32_t timeout_ms,
                       ndcm_result& result)
{
    require(!callback_, NDCM_STATUS_INVALID_DEVICE_STATE, "the file's results go to its callback");
    const auto is_settled = [&] {
        return find(finished_, tag) != nullptr || !engine_ ||
               (tag != NDCM_ANY_TAG && find(pending_, tag) == nullptr);
    };
    if (timeout_ms < 0) {
        changed_.wait(lock.held, is_settled);
    } else if (!changed_.wait_for(lock.held, std::chrono::milliseconds{timeout_ms}, is_settled)) {
        return NDCM_STATUS_TIMEOUT;
    }

    Call* const call = find(finished_, tag);
    if (call == nullptr) {
        require(engine_ != nullptr, NDCM_STATUS_INVALID_HANDLE, "the file was closed");
        fail(NDCM_STATUS_NOT_FOUND, "no call has that tag");
    }
    result = collect(finished_, *call);
    update_descriptor();
    return NDCM_STATUS_SUCCESS;
}

bool File::cancel(std::uint64_t tag)
{
    // Cancelling one call may end others, so each search starts afresh.
    bool any = false;
    while (Call* const call = find(pending_, tag)) {
        call->cancel();
        any = true;
    }
    return any;
}

int File::descriptor()
{
    if (descriptor_ < 0) descriptor_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (descriptor_ < 0) throw std::system_error{errno, std::generic_category(), "eventfd"};
    update_descriptor();
    return descriptor_;
}

void File::set_callback(ndcm_callback* callback, void* context)
{
    require(pending_.empty() && finished_.empty(), NDCM_STATUS_INVALID_DEVICE_STATE,
            "set the callback while the file has no calls or results");
    callback_ = [callback, context](const Call& call) {
        callback(context, &call.result_, call.cause_.c_str());
    };
}

Call* File::find(Calls& calls, std::uint64_t tag)
{
    if (tag == NDCM_ANY_TAG) return calls.empty() ? nullptr : &calls.front();
    const auto [first, last] = by_tag_.equal_range(tag);
    const auto entry = std::find_if(first, last, [&](const auto& tagged) {
        return tagged.second->is_finished_ == (&calls == &finished_);
    });
    return entry == last ? nullptr : entry->second;
}

ndcm_result File::collect(Calls& calls, Call& call)
{
    const ndcm_result result = call.result_;
    if (result.status != NDCM_STATUS_SUCCESS) set_last_error(call.cause_);
    erase(calls, call);
    return result;
}

void File::erase(Calls& calls, Call& call) noexcept
{
    by_tag_.erase(call.by_tag_);
    calls.erase(call.place_);
}

void File::update_descriptor() noexcept
{
    if (descriptor_ < 0 || readable_ != finished_.empty()) return;
    readable_ = !readable_;
    eventfd_t count = 0;
    readable_ ? eventfd_write(descriptor_, 1) : eventfd_read(descriptor_, &count);
}

} // namespace ndcm::ioctl
