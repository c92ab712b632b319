#include <compat/win32/device_file.hpp>

#include <compat/win32/no_destructor.hpp>

#include <pthread.h>

#include <algorithm>
#include <vector>

namespace ndcm::compat::win32 {
namespace {

struct DeviceFiles {
    Mutex mutex;
    std::set<DeviceFile*> all;
};

/// After the priority in fork.cpp, so that the child's locks work by then.
[[gnu::constructor(104)]] void end_requests_in_children()
{
    pthread_atfork(nullptr, nullptr, [] {
        for (DeviceFile* file : no_destructor<DeviceFiles>().all) file->end_inherited_requests();
    });
}

} // namespace

DeviceFile::DeviceFile(ndcm_file file) : file_{file}
{
    {
        auto& files = no_destructor<DeviceFiles>();
        const std::lock_guard held{files.mutex};
        files.all.insert(this);
    }
    ndcm_set_callback(file_, on_result, this);
}

DeviceFile::~DeviceFile()
{
    close_device();
    auto& files = no_destructor<DeviceFiles>();
    const std::lock_guard held{files.mutex};
    files.all.erase(this);
}

void DeviceFile::end_inherited_requests()
{
    for (auto& [tag, pending] : pending_) pending.request.finish(STATUS_INVALID_HANDLE);
    pending_.clear();
    tags_.clear();
}

NTSTATUS DeviceFile::start(ULONG code, std::span<const std::byte> input,
                           std::span<std::byte> output, OVERLAPPED& overlapped, Translate translate,
                           DWORD* bytes)
{
    if (fork_count() != 0) prepare_port();
    std::unique_lock held{mutex_};
    const std::uint64_t tag = ++last_tag_;
    tags_.emplace(&overlapped, tag);
    pending_.emplace(tag, Pending{Request{*this, overlapped}, translate});
    held.unlock();

    DWORD count = 0;
    NTSTATUS status = ndcm_ioctl(file_, code, input.data(), static_cast<ULONG>(input.size()),
                                 output.data(), static_cast<ULONG>(output.size()), &count, tag);
    // Once it pends, another thread may see it end and release this file.
    if (status == STATUS_PENDING) return status;

    if (translate != nullptr) status = translate(status);
    if (bytes != nullptr) *bytes = count;
    std::optional<Pending> ended = take(tag);
    if (!ended) return status;
    // DEVICE_BUSY is only a warning by its number: it refuses a call that would have pended.
    if (NT_ERROR(status) || status == STATUS_DEVICE_BUSY) {
        ended->request.refuse(status);
    } else {
        ended->request.finish_directly(status, count);
    }
    return status;
}

bool DeviceFile::cancel(OVERLAPPED* overlapped)
{
    if (overlapped == nullptr) return ndcm_cancel(file_, NDCM_ANY_TAG) == STATUS_SUCCESS;

    std::vector<std::uint64_t> tags;
    {
        const std::lock_guard held{mutex_};
        for (auto at = tags_.lower_bound({overlapped, 0});
             at != tags_.end() && at->first == overlapped; ++at)
            tags.push_back(at->second);
    }
    return 0 != std::ranges::count(tags, STATUS_SUCCESS,
                                   [&](std::uint64_t tag) { return ndcm_cancel(file_, tag); });
}

void DeviceFile::on_result(void* self, const ndcm_result* result, const char* /*cause*/)
{
    std::optional<Pending> ended = static_cast<DeviceFile*>(self)->take(result->tag);
    if (!ended) return;
    auto& [request, translate] = *ended;
    request.finish(translate != nullptr ? translate(result->status) : result->status,
                   result->bytes);
}

std::optional<DeviceFile::Pending> DeviceFile::take(std::uint64_t tag)
{
    const std::lock_guard held{mutex_};
    auto entry = pending_.extract(tag);
    if (!entry) return std::nullopt;
    Pending pending = std::move(entry.mapped());
    tags_.erase({pending.request.overlapped(), tag});
    return pending;
}

} // namespace ndcm::compat::win32
