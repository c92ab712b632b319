#include <compat/verbs/context.hpp>

#include <compat/verbs/qp.hpp>
#include <compat/verbs/settings.hpp>

#include <sys/eventfd.h>

namespace ndcm::compat::verbs {

Context::Context(ibv_device& device)
    : verbs_context{}, source_{Stack::get().source()}, command_{eventfd(0, EFD_CLOEXEC)}
{
    if (command_.get() < 0) ndi::os::fail_with_errno("open the device");
    sz = sizeof(verbs_context);
    context.device = &device;
    context.cmd_fd = command_.get();
    context.async_fd = async_events_.descriptor();
    context.num_comp_vectors = static_cast<int>(limits().completion_vectors);
    context.abi_compat = __VERBS_ABI_IS_EXTENDED; // NOLINT(performance-no-int-to-ptr)
    for (const auto add :
         {add_device_calls, add_window_calls, add_cq_calls, add_qp_calls, add_post_calls})
        add(*this);

    const std::lock_guard held{source_->context().reactor()};
    source_->context().add(*this);
}

Context::~Context()
{
    while (!objects_.empty())
        std::erase_if(objects_, [](const auto& entry) { return !entry.second->is_used(); });
    const std::lock_guard held{source_->context().reactor()};
    unlink();
}

Context& Context::of(ibv_context* context)
{
    return static_cast<Context&>(*verbs_get_ctx(&required(context)));
}

void Context::destroy(Object& object)
{
    if (object.is_used()) refuse(EBUSY, "another object still uses this one");
    object.settle();
    decltype(objects_)::node_type owner; // Outlives the lock.
    const std::lock_guard held{mutex_};
    owner = objects_.extract(&object);
}

void Context::check_owns(const ibv_context* owner) const
{
    if (owner != &context) refuse(EINVAL, "the objects are from different device contexts");
}

extern "C" {

ibv_context* ibv_open_device(ibv_device* device)
{
    return to_pointer([&] {
        if (required(device).name != device_name) refuse(ENODEV, "the device is not ours");
        return &std::make_unique<Context>(*device).release()->context;
    });
}

int ibv_close_device(ibv_context* context)
{
    return to_minus_one([&] { const std::unique_ptr<Context> closed{&Context::of(context)}; });
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event)
{
    if (context == nullptr || event == nullptr) return failed(EINVAL), -1;
    const std::optional<ibv_async_event> fetched = Context::of(context).async_events().fetch();
    if (!fetched) return -1;
    *event = *fetched;
    return 0;
}

void ibv_ack_async_event(ibv_async_event* event)
{
    to_errno([&] {
        switch (required(event).event_type) {
        case IBV_EVENT_CQ_ERR: return Cq::of(event->element.cq).overflow_event().acknowledge(1);
        case IBV_EVENT_SRQ_LIMIT_REACHED:
            return Srq::of(event->element.srq).limit_event().acknowledge(1);
        case IBV_EVENT_QP_FATAL:
        case IBV_EVENT_QP_REQ_ERR:
        case IBV_EVENT_QP_ACCESS_ERR:
        case IBV_EVENT_COMM_EST:
        case IBV_EVENT_QP_LAST_WQE_REACHED:
            return Qp::of(event->element.qp).event(event->event_type).acknowledge(1);
        default: return; // Nothing waits for an event of the device.
        }
    });
}

} // extern "C"

} // namespace ndcm::compat::verbs
