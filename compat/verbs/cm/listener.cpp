#include <compat/verbs/cm/listener.hpp>

#include <compat/verbs/cm/id.hpp>
#include <ndi/os/errors.hpp>

namespace ndcm::compat::verbs::cm {

Listener::Listener(Library& library, const ndi::Address& address, std::size_t backlog)
    : library_{library}
{
    ndi::Options options = library.stack.options();
    options.backlog = backlog;
    port_ = library.stack.runtime().provider(ndi::Fabric::roce).listen(address, options, *this);
}

void Listener::on_ready()
{
    // As in Linux, the backlog counts the requests whose events have not been fetched.
    while (!ids.empty() && std::ranges::all_of(ids, &Id::has_room_for_request)) {
        const std::shared_ptr<ndi::cm::Id> request = port_->take_request();
        if (!request) return;
        const auto listener = std::ranges::find_if(
            ids, [&](const Id* id) { return id->covers(request->ends().local); });
        try {
            if (listener != ids.end()) {
                (*listener)->on_request(request);
            } else {
                request->handle(cep::QpFailed{cep::RejectReason::invalid_service_id});
            }
        } catch (const std::bad_alloc&) {
            ndi::os::release_reserve();
            request->handle(cep::QpFailed{cep::RejectReason::no_resources});
        }
    }
}

void Listener::on_refusal(ndi::Refusal refusal)
{
    library_.stack.runtime().tracing().add(
        ndi::TraceCode::refused, cep::Side::passive, {port_->address(), refusal.peer},
        [&] { return fmt::format("refused {}: {}", refusal.peer, refusal.message); });
}

} // namespace ndcm::compat::verbs::cm
