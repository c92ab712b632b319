#include <ndi/detail/runtime.hpp>

#include <ndi/detail/block_allocator.hpp>
#include <ndi/detail/fabric.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/workers.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

#include <thread>

namespace ndcm::ndi::detail {

namespace asio = boost::asio;

namespace {

/// Ties a Runtime to its context.
struct Service final : asio::execution_context::service {
    using service::service;
    void shutdown() override
    {
        if (runtime) runtime->shut_down();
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

/// Takes a copy, as the callback may destroy its owner.
void call_back(std::function<void()> callback) // NOLINT(*-unnecessary-value-param)
{
    try {
        callback();
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch)
        // The application has taken even the headroom. That costs this event, as if a packet were
        // lost, and the retries and deadlines go on.
    }
}

class ProgressThread : Pinned {
public:
    ProgressThread() = default;

    ~ProgressThread()
    {
        context_.stop();
        thread_.join();
    }

    asio::any_io_executor executor() { return context_.get_executor(); }

private:
    asio::io_context context_;
    asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
    std::thread thread_{[this] { context_.run(); }};
};

} // namespace

struct Runtime::Reactor {
    explicit Reactor(const asio::any_io_executor& executor) : alarm{executor} {}

    std::unique_ptr<ProgressThread> thread;
    asio::steady_timer alarm; // Rings for the earliest Timer, or before.
    BlockAllocator<std::byte> alarm_memory{std::make_shared<Blocks>()};
    std::optional<cep::Time> alarm_due;
    bool errands_posted = false;
};

std::shared_ptr<Runtime> Runtime::of(const asio::any_io_executor& executor)
{
    auto& service = asio::use_service<Service>(asio::query(executor, asio::execution::context));
    const std::lock_guard held{service.mutex};
    if (!service.runtime)
        setting_up("start the event loop",
                   [&] { service.runtime = std::make_shared<Runtime>(executor); });
    return service.runtime;
}

Runtime::Runtime(const asio::any_io_executor& executor)
    : reactor_{std::make_shared<Reactor>(plain(executor))}
{}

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

void Runtime::offload(std::function<std::function<void()>()> work)
{
    run_elsewhere([weak = weak_from_this(), work = std::move(work)] {
        std::function<void()> then = work();
        const auto self = weak.lock();
        if (!self || !then) return;

        const auto held = self->lock();
        if (self->is_shut_down()) return;
        asio::post(self->reactor_->alarm.get_executor(), [self, then = std::move(then)] {
            const auto held_again = self->lock();
            then();
        });
    });
}

void Runtime::start_thread()
{
    if (is_shut_down() || reactor_->thread) return;

    setting_up("start a progress thread", [&] {
        auto thread = std::make_unique<ProgressThread>();
        reactor_ = std::make_shared<Reactor>(thread->executor());
        reactor_->thread = std::move(thread);
    });
    for (Watch& watch : watches_) watch.detach();
    if (!errands_.empty()) post_errands();
    ++holds_; // It holds up nobody's run(), so it need never rest.
    on_activity_changed();
}

void Runtime::shut_down()
{
    // Destroyed after the lock: the thread may be waiting for it, and a handler may own anything.
    std::vector<std::shared_ptr<void>> handlers;
    std::shared_ptr<Reactor> reactor;

    const auto held = lock();
    reactor = std::move(reactor_);
    for (Watch& watch : watches_) watch.detach();
    run_errands();
    while (!waiting_.empty()) {
        Waiting& waiting = waiting_.front();
        waiting_.pop_front();
        handlers.push_back(waiting.abandon());
    }
}

// Holds

Hold::Hold(Runtime& runtime) : runtime_{runtime}
{
    if (runtime_.holds_++ == 0) runtime_.on_activity_changed();
}

// NOLINTNEXTLINE(bugprone-exception-escape): with no hold left, waits are only cancelled.
Hold::~Hold()
{
    if (--runtime_.holds_ == 0) runtime_.on_activity_changed();
}

void Runtime::on_activity_changed()
{
    if (holds_ == 0 && roce_) roce_->on_idle();
    update_alarm();
    for (Watch& watch : watches_) watch.update();
}

// Timers

void Timer::set(std::optional<cep::Time> due)
{
    if (is_linked() && due == due_) return;
    unlink();
    if (!due) return;
    due_ = *due;
    runtime_.timers_.insert(*this);
    runtime_.update_alarm();
}

void Runtime::update_alarm()
{
    if (is_shut_down()) return;
    Reactor& reactor = *reactor_;
    if (holds_ == 0) {
        if (std::exchange(reactor.alarm_due, std::nullopt)) reactor.alarm.cancel();
        return;
    }
    // Ringing too early costs less than setting the alarm anew for each stopped timer.
    if (timers_.empty() || reactor.alarm_due.value_or(cep::Time::max()) <= timers_.begin()->due_)
        return;

    reactor.alarm_due = timers_.begin()->due_;
    reactor.alarm.expires_at(*reactor.alarm_due);
    reactor.alarm.async_wait(asio::bind_allocator(reactor.alarm_memory, [this](error_code error) {
        const auto held = lock();
        if (error || is_shut_down()) return;
        fire_timers();
        reactor_->alarm_due.reset();
        update_alarm();
    }));
}

void Runtime::fire_timers()
{
    const cep::Time time = now();
    while (!timers_.empty() && timers_.begin()->due_ <= time) {
        Timer& timer = *timers_.begin();
        timer.unlink();
        call_back(timer.on_due_);
    }
}

// Errands

void Errand::post()
{
    if (is_linked()) return;
    runtime_.post_errands();
    runtime_.errands_.push_back(*this);
}

void Runtime::post_errands()
{
    if (reactor_->errands_posted) return;
    asio::post(reactor_->alarm.get_executor(), [this] {
        const auto held = lock();
        if (!is_shut_down()) reactor_->errands_posted = false;
        run_errands();
    });
    reactor_->errands_posted = true;
}

void Runtime::run_errands()
{
    for (List<Errand> due = std::move(errands_); !due.empty();) {
        Errand& errand = due.front();
        due.pop_front();
        call_back(errand.on_turn_);
    }
}

// Watches

struct Watch::Wait {
    Watch* watch; // Null once it has gone, which a wait in flight must find out.
    std::optional<asio::posix::stream_descriptor> descriptor;
    bool in_flight = false;
};

Watch::Watch(Runtime& runtime, int fd, std::function<void()> on_ready)
    : runtime_{runtime}, fd_{fd}, on_ready_{std::move(on_ready)}
{
    runtime_.watches_.push_back(*this);
    update();
}

Watch::~Watch()
{
    detach();
}

void Watch::enable(bool enabled)
{
    if (std::exchange(enabled_, enabled) != enabled) update();
}

void Watch::withdraw()
{
    enabled_ = false;
    detach();
}

void Watch::detach()
{
    if (!wait_) return;
    wait_->watch = nullptr;
    wait_->descriptor->release();
    wait_->descriptor.reset();
    wait_.reset();
}

void Watch::update()
{
    if (runtime_.is_shut_down()) return;
    const bool in_flight = wait_ && wait_->in_flight;
    if (!enabled_ || runtime_.holds_ == 0) {
        if (in_flight) wait_->descriptor->cancel();
        return;
    }
    if (in_flight) return;

    if (!wait_) {
        wait_ = std::make_shared<Wait>(Wait{
            this, asio::posix::stream_descriptor{runtime_.reactor_->alarm.get_executor(), fd_}});
    }
    wait_->in_flight = true;
    wait_->descriptor->async_wait(asio::posix::descriptor_base::wait_read,
                                  [&runtime = runtime_, wait = wait_](error_code error) {
                                      const auto held = runtime.lock();
                                      if (!error && wait->watch != nullptr)
                                          call_back(wait->watch->on_ready_);
                                      wait->in_flight = false;
                                      if (wait->watch != nullptr) wait->watch->update();
                                  });
}

} // namespace ndcm::ndi::detail
