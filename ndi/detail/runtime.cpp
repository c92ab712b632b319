#include <ndi/detail/runtime.hpp>

#include <ndi/detail/fabric.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/reactor.hpp>
#include <ndi/detail/workers.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

namespace ndcm::ndi::detail {

namespace asio = boost::asio;

namespace {

/// Ties a Runtime to its context.
struct Service final : asio::execution_context::service {
    explicit Service(asio::execution_context& context) : service{context} {}

    void shutdown() override
    {
        if (runtime) runtime->shut_down();
    }

    void notify_fork(asio::execution_context::fork_event event) override
    {
        if (runtime && event == asio::execution_context::fork_child) runtime->on_context_forked();
    }

    static inline asio::execution_context::id id;
    std::mutex mutex;
    std::shared_ptr<Runtime> runtime;
};

/// The executor of the first object serves them all, so it must neither queue behind that
/// object's strand nor keep the context running.
asio::any_io_executor plain(const asio::any_io_executor& executor)
{
    using ContextStrand = asio::strand<asio::io_context::executor_type>;
    using AnyStrand = asio::strand<asio::any_io_executor>;
    if (executor.target_type() == typeid(ContextStrand))
        return executor.target<ContextStrand>()->get_inner_executor();
    if (executor.target_type() == typeid(AnyStrand))
        return plain(executor.target<AnyStrand>()->get_inner_executor());
    return asio::prefer(executor, asio::execution::outstanding_work.untracked);
}

/// Runs `step`, in which Asio or the standard library may run out of descriptors or threads.
void setting_up(std::string_view action, const auto& step)
{
    try {
        step();
    } catch (const boost::system::system_error& error) {
        throw Error{system_failure(Phase::setup, action, error.code().value())};
    } catch (const std::system_error& error) {
        throw Error{system_failure(Phase::setup, action, error.code().value())};
    }
}

} // namespace

std::shared_ptr<Runtime> Runtime::of(const asio::any_io_executor& executor)
{
    asio::execution_context& context = asio::query(executor, asio::execution::context);
    // Asio tells its services of a fork() in the order of their making, and ours needs its reactor.
    if (!asio::has_service<Service>(context))
        setting_up("start the event loop", [&] { const asio::steady_timer first{executor}; });

    auto& service = asio::use_service<Service>(context);
    const std::lock_guard held{service.mutex};
    if (!service.runtime) service.runtime = std::make_shared<Runtime>(executor);
    return service.runtime;
}

Runtime::Runtime(const asio::any_io_executor& executor)
    : reactor_{std::make_unique<Reactor>(*this, plain(executor), [this] { on_ready(); })}
{
    within_memory("start the event loop", [&] { descriptor(); });
}

Runtime::~Runtime() = default;

Provider& Runtime::provider(Fabric fabric)
{
    const bool kernel = fabric == Fabric::rdmacm;
    std::unique_ptr<Provider>& provider = kernel ? rdmacm_ : roce_;
    if (!provider) provider = kernel ? start_rdmacm(*this) : start_roce(*this);
    return *provider;
}

Route Runtime::route_to(const Address& peer, const std::optional<Address>& source)
{
    return routes_.get({peer, source}, [&] { return detail::route_to(peer, source); });
}

bool Runtime::hardware_claims(const Address& local)
{
    return claims_.get(local, [&] { return detail::hardware_claims(local); });
}

void Runtime::set_tracer(Tracer tracer)
{
    tracer_ = std::move(tracer);
    has_chosen_tracer_ = true;
}

void Runtime::set_faults(const Faults& faults)
{
    faults_ = faults;
    if (roce_ || faults.any()) provider(Fabric::roce).set_faults(faults);
}

void Runtime::set_paging(bool wanted)
{
    if (rdmacm_ && wants_paging_ != wanted)
        fail(Errc::wrong_state, "choose on-demand paging before the context first uses rdmacm");
    wants_paging_ = wanted;
}

void Runtime::offload(std::function<std::function<void()>()> work)
{
    run_elsewhere([weak = weak_from_this(), work = std::move(work), working = working_]() mutable {
        std::function<void()> then = work();
        working.reset();
        const auto self = weak.lock();
        if (!self || !then) return;

        const auto held = self->lock();
        if (self->is_shut_down()) return;
        asio::post(self->reactor_->executor(), [self, then = std::move(then)] {
            const auto held_again = self->lock();
            then();
        });
    });
}

void Runtime::start_thread()
{
    if (is_shut_down() || reactor_->has_thread()) return;

    setting_up("start a progress thread", [&] { reactor_->start_thread(); });
    ++holds_; // It holds up nobody's run(), so it need never rest.
    resume();
}

void Runtime::shut_down()
{
    if (working_.use_count() > 1) stay_loaded();

    // Destroyed after the lock: the thread may be waiting for it, and a handler may own anything.
    std::vector<std::shared_ptr<void>> handlers;
    std::unique_ptr<Reactor> reactor;

    const auto held = lock();
    reactor = std::move(reactor_);
    while (!waiting_.empty()) {
        Waiting& waiting = waiting_.front();
        waiting_.pop_front();
        handlers.push_back(waiting.abandon());
    }
}

// Waiting for the Poller

Hold::Hold(Runtime& runtime) : runtime_{runtime}
{
    runtime_.resume();
    ++runtime_.holds_;
}

// NOLINTNEXTLINE(bugprone-exception-escape): with no hold left, waits are only cancelled.
Hold::~Hold()
{
    if (--runtime_.holds_ == 0) runtime_.on_idle();
}

void Runtime::resume()
{
    if (!is_shut_down()) setting_up("start the event loop", [&] { reactor_->wait(descriptor()); });
}

void Runtime::on_ready()
{
    descriptor(); // In the child of a fork(), it was the parent's that woke us.
    try {
        poll();
    } catch (...) {
        if (holds_ != 0) resume(); // The application may call run() again.
        throw;
    }
    holds_ != 0 ? resume() : on_idle();
}

void Runtime::on_idle()
{
    if (roce_) roce_->on_idle();
    if (!is_shut_down()) reactor_->cancel();
}

// fork()

void Runtime::on_fork() noexcept
{
    forks_ = fork_count();
    Descriptor shared = disown();
    if (!is_shut_down()) reactor_->on_fork(std::move(shared));
    if (rdmacm_) rdmacm_->on_fork();
    if (roce_) roce_->on_fork();
}

void Runtime::on_context_forked()
{
    const auto held = lock();
    if (is_shut_down()) return;
    reactor_->on_context_forked();
    if (holds_ != 0) resume();
}

} // namespace ndcm::ndi::detail
