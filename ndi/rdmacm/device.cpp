#include <ndi/rdmacm/device.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/rdmacm/channel.hpp>
#include <ndi/rdmacm/memory.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ndcm::ndi::rdmacm {
namespace {

/// To librdmacm 255 means "the device's limit".
std::uint32_t explicit_depth(int limit)
{
    return static_cast<std::uint32_t>(std::clamp(limit, 0, 254));
}

/// The queue that an event is about, if any, and whether ndcm made it. An object cannot be
/// destroyed before its event is acknowledged, so this must come first.
std::pair<const void*, bool> subject_of(const ibv_async_event& event)
{
    constexpr std::array of_qp{IBV_EVENT_QP_FATAL,      IBV_EVENT_QP_REQ_ERR,
                               IBV_EVENT_QP_ACCESS_ERR, IBV_EVENT_COMM_EST,
                               IBV_EVENT_SQ_DRAINED,    IBV_EVENT_PATH_MIG,
                               IBV_EVENT_PATH_MIG_ERR,  IBV_EVENT_QP_LAST_WQE_REACHED};
    const ibv_event_type type = event.event_type;
    if (std::ranges::count(of_qp, type) != 0)
        return {event.element.qp, event.element.qp->qp_context == own_tag()};
    if (type == IBV_EVENT_CQ_ERR)
        return {event.element.cq, event.element.cq->cq_context == own_tag()};
    if (type == IBV_EVENT_SRQ_ERR || type == IBV_EVENT_SRQ_LIMIT_REACHED)
        return {event.element.srq, event.element.srq->srq_context == own_tag()};
    return {};
}

/// librdmacm keeps a context of its own open on each device, for the life of the process. The
/// software drivers cannot finish removing a device while any is open, so `rdma link delete` would
/// hang until we exit. This lets go of that context, which was on `node`. It may block.
void release_library_context(int command_fd, int event_fd, const struct stat& node)
{
    // Listing the devices makes librdmacm close those that have gone, unless none is left.
    if (ibv_context** others = rdma_get_devices(nullptr)) return rdma_free_devices(others);

    // Then its descriptors must stay valid, as it closes them later, but need not lead to the
    // device. Hardware drivers cut their users off in the same way.
    struct stat now{};
    const bool still_open =
        fstat(command_fd, &now) == 0 && now.st_dev == node.st_dev && now.st_ino == node.st_ino;
    const os::Descriptor nothing{open("/dev/null", O_RDWR | O_CLOEXEC)};
    if (!still_open || nothing.get() < 0) return;
    dup3(nothing.get(), event_fd, O_CLOEXEC);
    dup3(nothing.get(), command_fd, O_CLOEXEC);
}

} // namespace

Gid to_gid(const ibv_gid_entry& entry)
{
    if (entry.gid_type == IBV_GID_TYPE_IB) return {entry.gid_index, "IB"};
    return {entry.gid_index, entry.gid_type == IBV_GID_TYPE_ROCE_V1 ? "RoCE v1" : "RoCE v2"};
}

std::shared_ptr<Device> Device::of(const ibv_context& library, bool wants_paging)
{
    // Not by name: a device that was removed while we were idle may have a namesake by now.
    const auto is_wanted = [&](const verbs::Device& open) {
        const auto* ours = dynamic_cast<const Device*>(&open);
        return ours != nullptr && !ours->is_gone() && ours->is(library.device) &&
               ours->wants_paging_ == wants_paging;
    };
    return std::static_pointer_cast<Device>(
        shared(is_wanted, [&] { return std::make_shared<Device>(library, wants_paging); }));
}

Device::Device(const ibv_context& library, bool wants_paging)
    : device_{library.device},
      wants_paging_{wants_paging},
      name_{ibv_get_device_name(library.device)},
      context_{own(ibv_open_device(library.device), ibv_close_device, "open the RDMA device")},
      traits_{probe_traits(*context_, wants_paging)}
{
    settings_.max_depths = {explicit_depth(traits_.attributes.max_qp_init_rd_atom),
                            explicit_depth(traits_.attributes.max_qp_rd_atom)};
    if (has(Quirk::moves_qp_itself)) {
        // librdmacm's length has 8 bits, and MPA spends 4 bytes of that on the depths.
        settings_.handshake = cep::Handshake::iwarp;
        settings_.max_data = {251, 251, 251};
    }
    if (has(Quirk::refuses_one_offset)) {
        // The kernel maps this queue's first MiB from offset 0, so no other can start there.
        placeholder_ = own(ibv_create_cq(context_.get(), 32'768, own_tag(), nullptr, 0),
                           ibv_destroy_cq, "create a completion queue", context_);
    }
    make_non_blocking(context_->async_fd);
    struct stat file{};
    fstat(library.cmd_fd, &file);
    release_library_ =
        std::bind_front(release_library_context, library.cmd_fd, library.async_fd, file);
}

std::shared_ptr<verbs::Pd> Device::create_pd()
{
    return std::make_shared<Pd>(*this);
}

Failure Device::why_gone() const
{
    return is_inherited() ? os::forked() : verbs::device_removed(name_);
}

/// Null once it is gone.
std::shared_ptr<ibv_context> Device::handle() const
{
    const std::lock_guard held{mutex()};
    return is_gone() ? nullptr : context_;
}

std::shared_ptr<ibv_context> Device::context() const
{
    if (auto open = handle()) return open;
    throw Error{why_gone()};
}

ibv_port_attr Device::port(std::uint8_t number) const
{
    ibv_port_attr port{};
    if (errno = ibv_query_port(context().get(), number, &port); errno != 0)
        fail_in_verbs("query the RDMA device's port");
    return port;
}

bool Device::is_port_down(std::uint8_t number) const
{
    const auto is_down = [&, open = handle()] {
        ibv_port_attr port{};
        return open && ibv_query_port(open.get(), number, &port) == 0 &&
               port.state != IBV_PORT_ACTIVE;
    };
    if (has(Quirk::stale_port_state)) is_down(); // This waits for the change.
    return is_down();
}

std::vector<ibv_gid_entry> Device::gids() const
{
    const std::shared_ptr<ibv_context> open = handle();
    if (!open || has(Quirk::runs_over_tcp)) return {};
    // The call fails if those in use do not fit, and also if it is offered 64 KiB.
    std::vector<ibv_gid_entry> entries(2000);
    const ssize_t count = ibv_query_gid_table(open.get(), entries.data(), entries.size(), 0);
    entries.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return entries;
}

// Resources

void Device::add(Pd& pd)
{
    link(domains_, pd);
}

bool Device::free_bounces(bool (BouncePool::*free)())
{
    const std::lock_guard held{mutex()};
    const auto free_in = [&](Resource& pd) { return (static_cast<Pd&>(pd).bounces().*free)(); };
    return std::ranges::count_if(domains_, free_in) != 0;
}

bool Device::free_idle_bounces()
{
    return free_bounces(&BouncePool::free_idle);
}

void Device::remove()
{
    const std::lock_guard held{mutex()};
    if (!std::exchange(context_, nullptr)) return;
    is_gone_ = true;
    placeholder_.reset();
    for (Resource& resource : regions_and_windows_) resource.release();
    for (Resource& pd : domains_) pd.release();
    if (is_inherited()) return; // Each Context finds that out for itself.
    for (ContextEvents& context : contexts_) context.timer.defer();
}

void Device::leave(ContextEvents& context)
{
    const std::lock_guard held{mutex()};
    context.unlink();
    // Not sooner: librdmacm frees its domain with the last id, and needs its context for that.
    if (is_gone_ && !is_inherited() && contexts_.empty() && release_library_)
        os::run_in_background(std::exchange(release_library_, nullptr));
}

// Asynchronous events

void Device::subscribe(const void* object, QueueEvents& events)
{
    const std::lock_guard held{mutex()};
    queues_[object] = &events;
}

void Device::unsubscribe(const QueueEvents& events, const void* object)
{
    // The caller may have attached the same QP, or one at its address, to another connection.
    const std::lock_guard held{mutex()};
    const auto entry = queues_.find(object);
    if (entry != queues_.end() && entry->second == &events) queues_.erase(entry);
}

void Device::read_events()
{
    const std::lock_guard held{mutex()};
    for (ibv_async_event event{}; !is_gone() && ibv_get_async_event(context_.get(), &event) == 0;) {
        const auto [object, is_ours] = subject_of(event);
        if (const auto queue = queues_.find(object); queue != queues_.end())
            queue->second->add(event.event_type);
        ibv_ack_async_event(&event);

        if (is_ours && event.event_type == IBV_EVENT_QP_LAST_WQE_REACHED) has_seen_last_wqe_ = true;
        if (event.event_type == IBV_EVENT_DEVICE_FATAL) is_gone_ = true;
        if (is_ours) continue;
        for (ContextEvents& context : contexts_) {
            context.timer.defer();
            if (!is_gone_ && context.events.size() < ContextEvents::capacity)
                context.events.push_back(event);
        }
    }
}

void Device::await_last_wqe(const QueueEvents& qp)
{
    // Some drivers never raise the event, and each QP would then cost the whole time.
    const std::shared_ptr<ibv_context> open = handle();
    if (!open || (last_wqe_timed_out_ && !has_seen_last_wqe_)) return;

    const cep::Time limit = os::now() + std::chrono::milliseconds{100};
    for (;;) {
        const bool is_late = os::now() >= limit; // First, as the process may be stopped.
        read_events();
        last_wqe_timed_out_ = !qp.has(IBV_EVENT_QP_LAST_WQE_REACHED) && is_late;
        if (is_late || qp.has(IBV_EVENT_QP_LAST_WQE_REACHED)) return;
        pollfd readable{open->async_fd, POLLIN};
        poll(&readable, 1, 1); // Briefly, since another thread may read our event.
    }
}

} // namespace ndcm::ndi::rdmacm
