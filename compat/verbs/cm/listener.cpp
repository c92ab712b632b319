#include <compat/verbs/cm/listener.hpp>

#include <compat/verbs/cm/id.hpp>
#include <ndi/os/errors.hpp>

namespace ndcm::compat::verbs::cm {

Listener::Listener(Id& id, const ndi::Address& address, std::size_t backlog) : id_{id}
{
    const Stack& stack = id.library().stack;
    ndi::Options options = stack.options();
    options.backlog = backlog;
    port_ = stack.runtime().provider(ndi::Fabric::roce).listen(address, options, *this);
}

void Listener::on_ready()
{
    // As in Linux, the backlog counts the requests whose events have not been fetched.
    while (id_.has_room_for_request()) {
        const std::shared_ptr<ndi::cm::Id> request = port_->take_request();
        if (!request) return;
        try {
            id_.on_request(request);
        } catch (const std::bad_alloc&) {
            ndi::os::release_reserve();
            request->handle(cep::QpFailed{cep::RejectReason::no_resources});
        }
    }
}

void Listener::on_refusal(ndi::Refusal refusal)
{
    id_.library().stack.runtime().tracing().add(
        ndi::TraceCode::refused, cep::Side::passive, {port_->address(), refusal.peer},
        [&] { return fmt::format("refused {}: {}", refusal.peer, refusal.message); });
}

} // namespace ndcm::compat::verbs::cm
