#include <ndi/listener.hpp>

#include <ndi/cm/listener.hpp>
#include <ndi/detail/asio_operation.hpp>

namespace ndcm::ndi {

template <>
struct detail::Stored<Connector> {
    using type = std::shared_ptr<cm::Connection>;
};

Listener::Listener(const Executor& executor, const Address& address, const Options& options)
{
    cm::Runtime& runtime = detail::runtime_of(executor);
    core_ = os::within_memory("listen", [&] {
        return std::make_shared<cm::Listener>(runtime, executor, address, options);
    });
}

Listener::Listener(const Executor& executor, std::string_view address, const Options& options)
    : Listener{executor, detail::runtime_of(executor).machine().resolve(address).front(), options}
{}

Listener::Listener(const Executor& executor, const Address& address)
    : Listener{executor, address, detail::runtime_of(executor).default_options()}
{}

Listener::Listener(const Executor& executor, std::string_view address)
    : Listener{executor, address, detail::runtime_of(executor).default_options()}
{}

Listener& Listener::operator=(Listener&& other) noexcept
{
    if (this == &other) return *this;
    close();
    core_ = std::move(other.core_);
    return *this;
}

void Listener::start_get_request(const std::shared_ptr<cm::Listener>& core,
                                 const Executor& executor, detail::Handler<Connector> done)
{
    const bool moves = executor != core->executor();
    cm::Runtime& from = core->runtime();
    cm::Runtime& to = moves ? detail::runtime_of(executor) : from;
    cm::Connection::check_same_machine(from, to);

    const auto pending = detail::AsioOperation<Connector>::make(from, from.shared(),
                                                                core->executor(), std::move(done));
    if (moves) {
        pending->before_handler = [to = to.shared(), executor](auto& request) {
            request = cm::Connection::move(request, *to, executor);
        };
    }
    locked(*core)->get_request(pending);
}

void Listener::on_refusal(std::function<void(const Refusal&)> handler)
{
    auto shared = handler ? std::make_shared<decltype(handler)>(std::move(handler)) : nullptr;
    const std::shared_ptr<void> earlier = locked(*core_)->set_refusal_handler(std::move(shared));
}

void Listener::cancel()
{
    locked(*core_)->cancel();
}

void Listener::close() noexcept
{
    if (!core_) return;
    on_refusal({});
    locked(*core_)->end(aborted());
}

Address Listener::local_address() const
{
    return core_->address();
}

Fabric Listener::fabric() const
{
    return core_->fabric();
}

const Executor& Listener::get_executor() const
{
    return core_->executor();
}

} // namespace ndcm::ndi
