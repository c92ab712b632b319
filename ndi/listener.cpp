#include <ndi/listener.hpp>

#include <ndi/detail/acceptor.hpp>
#include <ndi/detail/asio_operation.hpp>
#include <ndi/detail/failure.hpp>

namespace ndcm::ndi {

Listener::Listener(const Executor& executor, const Address& address, const Options& options)
{
    const auto runtime = detail::Runtime::of(executor);
    const auto held = runtime->lock();
    core_ = detail::within_memory("listen", [&] {
        return runtime->share(
            std::make_shared<detail::Acceptor>(*runtime, executor, address, options));
    });
}

Listener::Listener(const Executor& executor, std::string_view address, const Options& options)
    : Listener{executor, resolve(address).front(), options}
{}

Listener& Listener::operator=(Listener&& other) noexcept
{
    if (this == &other) return *this;
    close();
    core_ = std::move(other.core_);
    return *this;
}

void Listener::start_get_request(const std::shared_ptr<detail::Acceptor>& core,
                                 detail::Handler<Connector> done)
{
    const auto held = core->runtime().lock();
    core->get_request(make_pending(core->runtime(), core->executor(), std::move(done)));
}

void Listener::on_refusal(std::function<void(const Refusal&)> handler)
{
    std::shared_ptr<void> earlier; // Outlives the lock.
    const auto held = core_->runtime().lock();
    earlier = core_->on_refusal(std::move(handler));
}

void Listener::cancel()
{
    const auto held = core_->runtime().lock();
    core_->fail_pending(detail::aborted());
}

void Listener::close() noexcept
{
    if (!core_) return;
    on_refusal({});
    const auto held = core_->runtime().lock();
    core_->end(detail::aborted());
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
