#include <compat/win32/device_file.hpp>

#include <algorithm>
#include <vector>

namespace ndcm::compat::win32 {

DeviceFile::DeviceFile(ndcm_file file) : file_{file}
{
    ndcm_set_callback(file_, on_result, this);
}

NTSTATUS DeviceFile::start(ULONG code, std::span<const std::byte> input,
                           std::span<std::byte> output, OVERLAPPED& overlapped, Translate translate,
                           DWORD* bytes)
{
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
    // DEVICE_BUSY is only a warning by its number: it refuses a call that would have pended.
    if (NT_ERROR(status) || status == STATUS_DEVICE_BUSY) {
        take(tag).request.refuse(status);
    } else {
        take(tag).request.finish_directly(status, count);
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
    auto [request, translate] = static_cast<DeviceFile*>(self)->take(result->tag);
    request.finish(translate != nullptr ? translate(result->status) : result->status,
                   result->bytes);
}

DeviceFile::Pending DeviceFile::take(std::uint64_t tag)
{
    const std::lock_guard held{mutex_};
    Pending pending = std::move(pending_.extract(tag).mapped());
    tags_.erase({pending.request.overlapped(), tag});
    return pending;
}

} // namespace ndcm::compat::win32
