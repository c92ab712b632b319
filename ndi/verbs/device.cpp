#include <ndi/verbs/device.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/verbs/qp.hpp>

namespace ndcm::ndi::verbs {
namespace {

struct Registry {
    os::Mutex mutex{os::Rank::registry};
    List<Device> devices;
};

/// `asked`, unless that is at most the `usual` size and the device has less: then its `most`. A
/// default must work on every device.
std::size_t fitted(std::size_t asked, std::size_t usual, std::size_t most)
{
    return asked <= usual ? std::min(asked, most) : asked;
}

void complete(QpParts& parts, Context& context)
{
    if (!parts.pd) parts.pd = parts.srq ? parts.srq->pd() : context.device().default_pd();
    if (!parts.send_cq) {
        const std::size_t receives =
            parts.srq ? locked(*parts.srq)->queue().depth() : parts.receive_depth;
        parts.send_cq =
            context.create_cq({.capacity = std::min(parts.send_depth + receives,
                                                    context.capabilities().max_completions),
                               .is_shared = false});
        parts.owns_cq = true;
    }
    if (!parts.receive_cq) parts.receive_cq = parts.send_cq;

    if (&parts.pd->device() != &context.device())
        fail(Errc::bad_argument, "a QP's domain must be from its own device");
    for (const Queue* queue : parts.queues()) {
        if (queue != nullptr && &queue->context() != &context)
            fail(Errc::bad_argument, "a QP's queues must be from its own device and context");
    }
    if (parts.srq && parts.srq->pd() != parts.pd)
        fail(Errc::bad_argument, "a QP and its shared receive queue must be in one domain");
}

} // namespace

bool exceeds_default_sizes(const QpParts& parts)
{
    const QpParts usual;
    return parts.send_depth > usual.send_depth || parts.receive_depth > usual.receive_depth ||
           parts.max_buffers > usual.max_buffers || parts.max_inline > usual.max_inline;
}

void fit_sizes(QpParts& parts, const Capabilities& can)
{
    const QpParts usual;
    parts.send_depth = fitted(parts.send_depth, usual.send_depth, can.max_depth_alone);
    parts.receive_depth =
        parts.srq ? 0 : fitted(parts.receive_depth, usual.receive_depth, can.max_depth_alone);
    parts.max_buffers = fitted(parts.max_buffers, usual.max_buffers, can.max_buffers);
    check_size("a QP's send depth", parts.send_depth, 1, can.max_depth_alone);
    check_size("a QP's receive depth", parts.receive_depth, 0, can.max_depth_alone);
    check_size("the number of buffers", parts.max_buffers, 1, can.max_buffers);
    check_size("the inline size", parts.max_inline, 0, can.max_inline);
}

std::shared_ptr<Device> Device::shared(const std::function<bool(const Device&)>& is_wanted,
                                       const std::function<std::shared_ptr<Device>()>& open)
{
    Registry& registry = no_destructor<Registry>();
    std::vector<std::shared_ptr<Device>>
        seen; // Outlives the lock, as it may hold the last reference.
    const std::lock_guard held{registry.mutex};
    for (Device& device : registry.devices) {
        seen.emplace_back();
        seen.back() = device.weak_from_this().lock();
        if (seen.back() && is_wanted(device)) return seen.back();
    }
    std::shared_ptr<Device> opened = open();
    registry.devices.push_back(*opened);
    opened->is_registered_ = true;
    return opened;
}

Device::~Device()
{
    if (!is_registered_) return;
    const std::lock_guard held{no_destructor<Registry>().mutex};
    unlink();
}

std::shared_ptr<Pd> Device::default_pd()
{
    for (std::shared_ptr<Pd> made;; made = create_pd()) {
        const std::lock_guard held{mutex_};
        if (default_pd_.expired()) default_pd_ = made;
        if (std::shared_ptr<Pd> pd = default_pd_.lock()) return pd;
    }
}

Context::Context(os::Reactor& reactor, std::shared_ptr<Device> device,
                 std::shared_ptr<Statistics> statistics)
    : reactor_{reactor}, device_{std::move(device)}, statistics_{std::move(statistics)}
{}

void Context::publish_counters()
{
    const auto table = lock_table();
    for (Queue& queue : queues_) locked(queue)->publish_counters();
}

std::shared_ptr<Cq> Context::create_cq(const CqSpec& spec)
{
    return make_queue<Cq>(*this, spec.capacity);
}

std::shared_ptr<Srq> Context::create_srq(std::shared_ptr<Pd> pd, std::size_t depth,
                                         std::size_t max_buffers)
{
    return make_queue<Srq>(*this, std::move(pd), depth, max_buffers);
}

void Context::check_present() const
{
    reactor_.check_fork();
    if (is_removed_) throw Error{removal_};
}

std::unique_lock<os::Mutex> Context::lock_table()
{
    reactor_.check_fork();
    return std::unique_lock{table_mutex_};
}

void Context::announce_removal(Failure cause)
{
    removal_ = std::move(cause);
    is_removed_ = true;
    while (!observers_.empty()) {
        Observer& observer = observers_.front();
        observers_.pop_front();
        observer.on_removed(removal_);
    }
    const auto table = lock_table();
    for (Queue& queue : queues_) locked(queue)->on_removed(removal_);
}

Failure device_removed(std::string_view name)
{
    return failure(Errc::device_removed, Phase::connected,
                   "device removed: {} has gone; start anew once it is back", name);
}

std::shared_ptr<Qp> SourceAddress::create_qp(QpParts parts)
{
    return os::within_memory("create a QP", [&] {
        context_->check_present();
        fit_sizes(parts, context_->capabilities());
        complete(parts, *context_);
        return create_checked_qp(std::move(parts));
    });
}

std::shared_ptr<Qp> SourceAddress::wrap_qp(ibv_qp&)
{
    fail(Errc::not_supported, "an ibv_qp needs the rdmacm fabric, and {} is on {}", address_,
         name(fabric()));
}

} // namespace ndcm::ndi::verbs
