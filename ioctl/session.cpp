#include <ioctl/session.hpp>

#include <unistd.h>

#include <random>

namespace ndcm::ioctl {
namespace {

constinit std::uint64_t latest_serial = 0;

} // namespace

std::uint64_t new_handle()
{
    // IBAL clients derive ports from cids, so those are scattered, and differ between processes.
    // An odd factor permutes the 32-bit numbers.
    if (latest_serial == 0) latest_serial = std::random_device{}() / 2;
    for (;;) {
        const auto count = static_cast<std::uint32_t>(++latest_serial);
        const std::uint32_t cid = count * 0x9e37'79b1U;
        const std::uint64_t generation = (latest_serial >> 32U) + count;
        if (cid != 0 && cid != UINT32_MAX) return generation << 32U | cid;
    }
}

void skip_parents_handles()
{
    if (latest_serial != 0) latest_serial += static_cast<std::uint64_t>(getpid()) << 8U;
}

Session::~Session()
{
    for (const auto& [cid, object] : objects_) object->close();
}

std::uint64_t Session::add(std::shared_ptr<Object> object, std::optional<std::uint32_t> cid)
{
    require(objects_.size() < max_handles, NDCM_STATUS_INSUFFICIENT_RESOURCES,
            "the file has 4194304 handles; free some");
    std::uint64_t handle = new_handle();
    while (!cid && objects_.contains(static_cast<std::uint32_t>(handle))) handle = new_handle();
    if (cid) handle = (handle >> 32U << 32U) | *cid;

    Object& added = *object;
    objects_.emplace(static_cast<std::uint32_t>(handle), std::move(object));
    return added.handle_ = handle;
}

void Session::free(Object& object)
{
    const auto held = objects_.extract(object.cid());
    object.handle_ = 0;
    object.close();
}

Object* Session::find(std::uint64_t handle) const
{
    Object* const object = find_cid(static_cast<std::uint32_t>(handle));
    return object != nullptr && object->handle() == handle ? object : nullptr;
}

Object* Session::find_cid(std::uint32_t cid) const
{
    const auto found = objects_.find(cid);
    return found == objects_.end() ? nullptr : found->second.get();
}

} // namespace ndcm::ioctl
