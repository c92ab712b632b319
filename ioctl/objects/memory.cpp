#include <ioctl/objects/memory.hpp>

#include <ioctl/address.hpp>

namespace ndcm::ioctl {
namespace {

std::uint32_t token_of(const ndi::RemoteAddress& remote)
{
    return swap_network(static_cast<std::uint32_t>(remote.key));
}

constexpr auto all_windows = no_destructor<IntrusiveList<Mw>>;

} // namespace

ndi::MemoryRegion register_memory(const Pd& pd, std::uint64_t address, std::uint64_t length,
                                  ndi::Access access, std::uint64_t remote_start)
{
    require(address != 0, NDCM_STATUS_INVALID_PARAMETER, "cannot register a null pointer");
    require(length != 0, NDCM_STATUS_INVALID_BUFFER_SIZE, "cannot register 0 bytes");
    require_size("the length", length, 1, std::min<std::uint64_t>(PTRDIFF_MAX, ~address));

    // In ND any region takes windows. Linux then pins it for writing, which fails if it is
    // read-only.
    const ndi::MutableBuffer memory = memory_at(address, length);
    try {
        if (pd.adapter().info().can.memory_windows)
            return {pd.domain(), memory, access | ndi::Access::bind_windows, remote_start};
    } catch (const ndi::Error&) {
        if (has(access, ndi::Access::local_write)) throw;
    }
    return {pd.domain(), memory, access, remote_start};
}

void Mr::require_unregistered() const
{
    require(!region_, NDCM_STATUS_INVALID_DEVICE_STATE, "the region is already registered");
}

ndcm_nd_mr_tokens Mr::adopt(ndi::MemoryRegion region, ndi::Access access)
{
    require_unregistered();
    const std::lock_guard held{mutex_};
    region_ = std::move(region);
    access_ = access;
    return {.local = static_cast<std::uint32_t>(region_->key()),
            .remote = token_of(region_->remote())};
}

void Mr::deregister()
{
    const std::lock_guard held{mutex_};
    require(region_.has_value(), NDCM_STATUS_INVALID_DEVICE_STATE, "the region is not registered");
    require(!region_->has_windows(), NDCM_STATUS_DEVICE_BUSY,
            "a window is bound to the region; invalidate it first");
    region_.reset();
}

Mw::Mw(Pd& pd) : pd_{share(pd)}
{
    windows_.emplace_back(pd.domain());
    all_windows().push_back(*this);
}

void Mw::lock_all()
{
    for (Mw& window : all_windows()) window.mutex_.lock();
}

void Mw::unlock_all()
{
    for (Mw& window : all_windows()) window.mutex_.unlock();
}

ndcm_status Mw::bind(ndi::QueuePair& qp, std::uint64_t context, Mr& mr, ndi::MutableBuffer part,
                     ndi::Access access, const ndi::PostOptions& options, std::uint32_t& token)
{
    using enum ndi::Access;
    const std::lock_guard held{mutex_};
    const std::shared_lock region_held{mr.mutex_};
    if (bound_ && windows_[*bound_].is_open()) return NDCM_STATUS_INVALID_DEVICE_STATE;
    if (!mr.region_) return NDCM_STATUS_INVALID_PARAMETER;
    if (has(access, remote_write) && !has(mr.access_, local_write | remote_write | read_sink))
        return NDCM_STATUS_ACCESS_VIOLATION;

    auto spare = std::ranges::find(windows_, false, &ndi::MemoryWindow::is_open);
    if (spare == windows_.end()) spare = windows_.emplace(spare, pd_->domain());

    const ndi::error_code error = qp.post_bind(context, *spare, *mr.region_, part, access, options);
    if (error == ndi::Status::window_bind) return NDCM_STATUS_INVALID_PARAMETER;
    if (error) return status_of(error);
    bound_ = spare - windows_.begin();
    token = token_of(spare->remote());
    return NDCM_STATUS_SUCCESS;
}

ndcm_status Mw::invalidate(ndi::QueuePair& qp, std::uint64_t context,
                           const ndi::PostOptions& options)
{
    const std::lock_guard held{mutex_};
    // One that was invalidated a moment ago still looks open to ndi.
    ndi::MemoryWindow& window = windows_[bound_.value_or(0)];
    if (!bound_ && window.is_open()) return NDCM_STATUS_INVALID_DEVICE_REQUEST;

    const ndi::error_code error = qp.post_invalidate(context, window, options);
    if (!error) bound_.reset();
    return status_of(error);
}

} // namespace ndcm::ioctl
