#include <ndi/listener.hpp>

#include <ndi/detail/asio_operation.hpp>
#include <ndi/detail/choice.hpp>
#include <ndi/detail/connection.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/handles.hpp>
#include <ndi/detail/headroom.hpp>

#include <deque>

namespace ndcm::ndi {

/// What is behind a Listener: it pairs the calls that pend with the requests of a Port.
class detail::Acceptor : Pinned {
public:
    Acceptor(Runtime& runtime, Executor executor, const Address& address, const Options& options)
        : runtime_{runtime}, executor_{std::move(executor)}, options_{options}
    {
        check_size("the backlog", options.backlog, 1, Options::max_backlog);
        options_.fabric = choose_fabric(runtime, address, options.fabric);
        port_ = runtime.provider(options_.fabric).listen(address, options);
        port_->on_ready([this] { serve(); });
        address_ = port_->address();
        hold_.emplace(runtime);
    }

    [[nodiscard]] Runtime& runtime() const { return runtime_; }
    [[nodiscard]] const Executor& executor() const { return executor_; }
    [[nodiscard]] const Address& address() const { return address_; }
    [[nodiscard]] Fabric fabric() const { return options_.fabric; }

    void get_request(const Pending<Connector>& done)
    {
        if (!port_) return done->finish(ending_, {});

        pending_.push_back(done);
        done->on_cancel(Cancel::harmless, [this, weak = std::weak_ptr{done}] {
            const Pending<Connector> cancelled = weak.lock();
            std::erase(pending_, cancelled);
            cancelled->finish(aborted(), {});
        });
        serve();
    }

    void fail_pending(error_code error)
    {
        for (const auto& done : std::exchange(pending_, {})) done->finish(error, {});
    }

    void end(error_code error)
    {
        ending_ = error;
        fail_pending(error);
        port_.reset();
        hold_.reset();
    }

private:
    void serve()
    {
        while (!pending_.empty()) {
            const std::shared_ptr<Link> request = port_->take_request();
            if (!request) break;

            auto core = runtime_.share(std::make_shared<Connection>(runtime_, options_, request));
            const Pending<Connector> done = std::move(pending_.front());
            pending_.pop_front();
            done->finish({}, Handles::make<Connector>(executor_, std::move(core)));
        }
        if (const error_code error = port_->error()) end(error);
    }

    Runtime& runtime_;
    Executor executor_;
    Options options_;
    Address address_;
    std::unique_ptr<Port> port_;
    std::optional<Hold> hold_;
    std::deque<Pending<Connector>> pending_;
    error_code ending_;
};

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

void Listener::cancel()
{
    const auto held = core_->runtime().lock();
    core_->fail_pending(detail::aborted());
}

void Listener::close() noexcept
{
    if (!core_) return;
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
