#include <ndi/os/reactor.hpp>

#include <ndi/os/asio_wait.hpp>
#include <ndi/os/errors.hpp>

#include <boost/asio/steady_timer.hpp>

namespace ndcm::ndi::os {

namespace {

/// Ties a Reactor to its context.
struct Service final : asio::execution_context::service {
    explicit Service(asio::execution_context& context) : service{context} {}

    void shutdown() override
    {
        if (reactor) reactor->shut_down();
    }

    void notify_fork(asio::execution_context::fork_event event) override
    {
        if (reactor && event == asio::execution_context::fork_child) reactor->on_context_forked();
    }

    static inline asio::execution_context::id id;
    std::mutex mutex;
    std::shared_ptr<Machine> machine = Machine::real();
    std::shared_ptr<Reactor> reactor;
};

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

Reactor& Reactor::of(const Executor& executor,
                     std::shared_ptr<Reactor> (*make)(const Executor&, std::shared_ptr<Machine>))
{
    if (!executor) fail(Errc::bad_argument, "the executor is empty");
    asio::execution_context& context = asio::query(executor, asio::execution::context);
    // Asio tells its services of a fork() in the order of their making, and ours needs its reactor.
    if (!asio::has_service<Service>(context))
        setting_up("start the event loop", [&] { const asio::steady_timer first{executor}; });

    auto& service = asio::use_service<Service>(context);
    const std::lock_guard held{service.mutex};
    if (!service.reactor) service.reactor = make(executor, service.machine);
    return *service.reactor;
}

void Reactor::simulate(asio::execution_context& context, std::shared_ptr<Machine> machine)
{
    asio::use_service<Service>(context).machine = std::move(machine);
}

Reactor* Reactor::find(asio::execution_context& context)
{
    return asio::use_service<Service>(context).reactor.get();
}

Reactor::Reactor(const Executor& executor, std::shared_ptr<Machine> machine)
    : Poller{std::move(machine)},
      wait_{std::make_unique<AsioWait>(executor, [this](std::uint64_t wait) { on_ready(wait); })}
{
    if (!this->machine().is_simulated())
        within_memory("start the event loop", [&] { descriptor(); });
}

Reactor::~Reactor() = default;

void Reactor::lock()
{
    mutex_.lock();
    if (forks_ != fork_count()) become_child();
}

void Reactor::unlock()
{
    if (became_idle_ && became_idle_.exchange(false)) on_idle();
    const bool has_call = std::exchange(has_call_after_unlock_, false);
    mutex_.unlock();
    if (has_call) on_unlocked();
}

void Reactor::try_poll()
{
    check_fork();
    if (!mutex_.try_lock()) return;
    const std::lock_guard held{*this, std::adopt_lock};
    poll();
}

cep::Time Reactor::next_due()
{
    if (became_idle_) const std::lock_guard held{*this}; // Its release calls on_idle().
    const std::lock_guard timers{timers_mutex()};
    return guards_.empty() && !simulates_thread_ ? cep::Time::max() : earliest();
}

int Reactor::open_descriptor()
{
    if (machine().is_simulated())
        fail(Errc::not_supported, "a simulated host has no descriptors; use async_wait()");
    const std::lock_guard timers{timers_mutex()};
    return descriptor();
}

void Reactor::offload(std::function<void()> work, std::function<void()> then)
{
    // The way back is allocated here, where a failure can still be reported.
    std::function job = [weak = weak_from_this(), work = std::move(work),
                         continuation = std::list{std::move(then)}, running = offloads_]() mutable {
        work();
        running.reset();
        const auto self = weak.lock();
        if (!self) return;
        {
            // Not the context lock: if no thread could be started, the caller runs this under it.
            const std::lock_guard timers{self->timers_mutex()};
            self->continuations_.splice(self->continuations_.end(), continuation);
        }
        self->continuation_timer_.defer();
    };
    machine().is_simulated() ? job() : run_in_background(std::move(job));
}

void Reactor::run_continuation()
{
    std::unique_lock timers{timers_mutex()};
    if (continuations_.empty()) return;
    const std::function<void()> then = std::move(continuations_.front());
    continuations_.pop_front();
    timers.unlock();
    continuation_timer_.defer(); // For the next, even if this one throws.
    then();
}

void Reactor::start_thread()
{
    const std::lock_guard held{*this};
    const std::lock_guard timers{timers_mutex()};
    simulates_thread_ = machine().is_simulated();
    if (is_shut_down() || simulates_thread_ || wait_->has_thread()) return;
    setting_up("start a progress thread", [&] { wait_->start_thread(); });
    resume();
}

void Reactor::shut_down()
{
    if (offloads_.use_count() > 1) stay_loaded();

    // Destroyed after the lock: the thread may be waiting for it, and a handler may own anything.
    std::vector<std::shared_ptr<void>> abandoned;
    std::unique_ptr<AsioWait> wait;

    const std::lock_guard held{*this};
    std::unique_lock timers{timers_mutex()};
    wait = std::move(wait_);
    while (!guards_.empty()) {
        const WorkGuard::Abandon abandon = guards_.front().abandon_;
        const std::shared_ptr<void> owner = guards_.front().owner_.lock();
        guards_.pop_front();
        if (!owner) continue;
        timers.unlock();
        abandoned.insert(abandoned.end(), {owner, abandon(*this, owner)});
        timers.lock();
    }
}

// Waiting for the Poller

WorkGuard::WorkGuard(Reactor& reactor, std::weak_ptr<void> owner, Abandon abandon)
    : reactor_{reactor}, owner_{std::move(owner)}, abandon_{abandon}
{
    reactor_.check_fork();
    const std::lock_guard held{reactor_.timers_mutex()};
    reactor_.resume();
    reactor_.guards_.push_back(*this);
    reactor_.became_idle_ = false;
}

WorkGuard::WorkGuard(const WorkGuard& held) noexcept : ListHook{}, Pinned{}, reactor_{held.reactor_}
{
    const std::lock_guard timers{reactor_.timers_mutex()};
    reactor_.guards_.push_back(*this);
}

// NOLINTNEXTLINE(bugprone-exception-escape): cancelling a wait on an open descriptor cannot fail.
WorkGuard::~WorkGuard()
{
    const std::lock_guard held{reactor_.timers_mutex()};
    unlink();
    // A progress thread does not keep run() from returning, so it goes on waiting.
    if (!reactor_.guards_.empty() || reactor_.simulates_thread_ ||
        (reactor_.wait_ && reactor_.wait_->has_thread()))
        return;
    // The cancelled wait takes the context lock, whose release calls on_idle().
    reactor_.became_idle_ = true;
    if (reactor_.wait_) reactor_.wait_->cancel();
}

BusyPoll::BusyPoll(Reactor& reactor, cep::Duration time) : reactor_{reactor}, time_{time}
{
    const std::lock_guard held{reactor_.timers_mutex()};
    reactor_.busy_polls_.insert(time);
}

BusyPoll::~BusyPoll()
{
    const std::lock_guard held{reactor_.timers_mutex()};
    reactor_.busy_polls_.erase(reactor_.busy_polls_.find(time_));
}

/// Needs timers_mutex().
void Reactor::resume()
{
    if (wait_ && !wait_->is_waiting() && !machine().is_simulated())
        setting_up("start the event loop", [&] { wait_->wait(descriptor()); });
}

void Reactor::on_ready(std::uint64_t wait_number)
{
    const std::lock_guard held{*this};
    {
        const std::lock_guard timers{timers_mutex()};
        if (!wait_ || !wait_->end(wait_number)) return;
        descriptor(); // In the child of a fork(), it was the parent's that woke us.
    }
    const auto wait_again = [this] {
        const std::lock_guard timers{timers_mutex()};
        became_idle_ = guards_.empty() && !wait_->has_thread();
        if (became_idle_) return;
        resume();
        if (!busy_polls_.empty()) wait_->keep_awake(*busy_polls_.rbegin());
    };
    try {
        poll();
    } catch (...) {
        wait_again(); // The application may call run() again.
        throw;
    }
    wait_again();
}

// fork()

void Reactor::notice_fork()
{
    if (!is_becoming_child) const std::lock_guard held{*this};
}

void Reactor::become_child() noexcept
{
    is_becoming_child = true;
    {
        const std::lock_guard timers{timers_mutex()};
        Descriptor shared = disown();
        if (wait_) wait_->on_fork(std::move(shared));
    }
    on_fork();
    is_becoming_child = false;
    forks_ = fork_count(); // Last, so that the child's other threads wait in check_fork().
}

void Reactor::on_context_forked()
{
    const std::lock_guard held{*this};
    const std::lock_guard timers{timers_mutex()};
    if (!wait_) return;
    wait_->on_context_forked();
    if (!guards_.empty() || wait_->has_thread()) resume();
}

} // namespace ndcm::ndi::os
