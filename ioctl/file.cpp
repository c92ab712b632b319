#include <ioctl/file.hpp>

#include <ioctl/refusal.hpp>

#include <sys/eventfd.h>
#include <unistd.h>

#include <system_error>
#include <utility>

namespace ndcm::ioctl {
namespace {

thread_local bool calling_back = false;

} // namespace

File::~File()
{
    if (descriptor_ >= 0) ::close(descriptor_);
}

void File::join(const std::shared_ptr<Session>& session, bool holds)
{
    session_ = session;
    if (holds) held_session_ = session;
}

std::shared_ptr<Engine> File::close()
{
    while (!pending_.empty()) pending_.front().cancel();
    session_.reset();
    held_session_.reset();
    changed_.notify_all();
    return std::move(engine_);
}

Call& File::add_call(std::uint64_t tag, Output output, std::span<const Rename> renames)
{
    require(pending_.size() + finished_.size() < max_calls, NDCM_STATUS_INSUFFICIENT_RESOURCES,
            "the file has 1048576 pending calls and uncollected results; collect some");
    Call& call = pending_.emplace_back(*this, tag, calls_made_++, output, renames);
    call.place_ = std::prev(pending_.end());
    return call;
}

void File::on_finished(Call& call) noexcept
{
    if (call.result_.tag == NDCM_BLOCK) {
        unblocked_.splice(unblocked_.end(), pending_, call.place_);
    } else if (callback_) {
        const ndcm_result result = call.result_;
        pending_.erase(call.place_);
        calling_back = true;
        callback_(result);
        calling_back = false;
    } else {
        finished_.splice(finished_.end(), pending_, call.place_);
        update_descriptor();
    }
    changed_.notify_all();
}

ndcm_result File::await(Lock& lock, Call& call)
{
    changed_.wait(lock, [&] {
        return std::ranges::any_of(unblocked_, [&](const Call& other) { return &other == &call; });
    });
    return collect(unblocked_, call.place_);
}

std::optional<ndcm_result> File::wait(Lock& lock, std::uint64_t tag,
                                      std::optional<std::chrono::milliseconds> timeout)
{
    require(!callback_, NDCM_STATUS_INVALID_DEVICE_STATE, "the file's results go to its callback");
    const auto is_settled = [&] {
        return find(finished_, tag) != finished_.end() || !engine_ ||
               (tag != NDCM_ANY_TAG && find(pending_, tag) == pending_.end());
    };
    if (!timeout) {
        changed_.wait(lock, is_settled);
    } else if (!changed_.wait_for(lock, *timeout, is_settled)) {
        return std::nullopt;
    }

    const auto call = find(finished_, tag);
    if (call == finished_.end()) {
        require(engine_ != nullptr, NDCM_STATUS_INVALID_HANDLE, "the file was closed");
        refuse(NDCM_STATUS_NOT_FOUND, "no call has that tag");
    }
    const ndcm_result result = collect(finished_, call);
    update_descriptor();
    return result;
}

bool File::cancel(std::uint64_t tag)
{
    // Cancelling one call may end others, so each search starts afresh.
    bool any = false;
    for (auto call = find(pending_, tag); call != pending_.end(); call = find(pending_, tag)) {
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
    callback_ = [callback, context](const ndcm_result& result) { callback(context, &result); };
}

bool File::in_callback()
{
    return calling_back;
}

File::Calls::iterator File::find(Calls& calls, std::uint64_t tag)
{
    return std::ranges::find_if(
        calls, [&](const Call& call) { return tag == NDCM_ANY_TAG || call.result_.tag == tag; });
}

ndcm_result File::collect(Calls& calls, Calls::iterator call)
{
    const ndcm_result result = call->result_;
    if (result.status != NDCM_STATUS_SUCCESS)
        set_last_error(call->cause_.empty() ? ndcm_status_name(result.status)
                                            : call->cause_.c_str());
    calls.erase(call);
    return result;
}

void File::update_descriptor() noexcept
{
    if (descriptor_ < 0 || readable_ != finished_.empty()) return;
    readable_ = !readable_;
    eventfd_t count = 0;
    if (readable_) {
        eventfd_write(descriptor_, 1);
    } else {
        eventfd_read(descriptor_, &count);
    }
}

} // namespace ndcm::ioctl
