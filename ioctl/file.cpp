#include <ioctl/file.hpp>

#include <ioctl/status_error.hpp>

#include <fcntl.h>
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

void File::use_engine_of(const File& other)
{
    if (&other.engine() != &engine()) engines_.push_back(other.shared_engine());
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

File::Engines File::close()
{
    while (!pending_.empty()) pending_.front().cancel();
    session_.reset();
    held_session_.reset();
    changed_.notify_all();
    return std::exchange(engines_, {});
}

Call& File::add_call(std::uint64_t tag, Output output, std::span<const StatusMapping> status_map)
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
        calling_back = true;
        callback_(call);
        calling_back = false;
        erase(pending_, call);
    } else {
        finished_.splice(finished_.end(), pending_, call.place_);
        update_descriptor();
    }
    changed_.notify_all();
}

ndcm_result File::await(Lock& lock, Call& call)
{
    changed_.wait(lock, [&] { return call.is_finished_; });
    return collect(unblocked_, call);
}

std::optional<ndcm_result> File::wait(Lock& lock, std::uint64_t tag,
                                      std::optional<std::chrono::milliseconds> timeout)
{
    require(!callback_, NDCM_STATUS_INVALID_DEVICE_STATE, "the file's results go to its callback");
    const auto is_settled = [&] {
        return find(finished_, tag) != nullptr || engines_.empty() ||
               (tag != NDCM_ANY_TAG && find(pending_, tag) == nullptr);
    };
    if (!timeout) {
        changed_.wait(lock, is_settled);
    } else if (!changed_.wait_for(lock, *timeout, is_settled)) {
        return std::nullopt;
    }

    Call* const call = find(finished_, tag);
    if (call == nullptr) {
        require(!engines_.empty(), NDCM_STATUS_INVALID_HANDLE, "the file was closed");
        fail(NDCM_STATUS_NOT_FOUND, "no call has that tag");
    }
    const ndcm_result result = collect(finished_, *call);
    update_descriptor();
    return result;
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

bool File::in_callback()
{
    return calling_back;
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
    if (readable_) {
        eventfd_write(descriptor_, 1);
    } else {
        eventfd_read(descriptor_, &count);
    }
}

} // namespace ndcm::ioctl
