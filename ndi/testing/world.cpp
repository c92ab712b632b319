#include <ndi/testing/detail/world.hpp>

#include <ndi/base/failure.hpp>
#include <ndi/base/text.hpp>

#include <boost/scope_exit.hpp>

namespace ndcm::ndi::testing::detail {

World::World(const Network::Config& config)
    : seed_{config.seed}, history_{config.draws_data, config.on_line}
{
    links_.set(config.link);
}

World::~World()
{
    // The processes end first, since a script may own an object whose destructor sends.
    for (HostState& host : hosts_) host.end_process();
    while (!events_.empty()) events_.extract(events_.begin());
    links_.set_filter({});
    for (HostState& host : hosts_) host.programs.clear();
    // A handler that was destroyed may have posted to a thread that had shut down before it.
    for (Thread& thread : threads_) thread.shut_down();
}

// Hosts

HostState& World::add_host(std::string_view name, HostConfig config)
{
    const std::string key = lower_case(name);
    const bool is_name =
        key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos &&
        key.find_first_not_of("0123456789.") != std::string::npos;
    if (!is_name) fail(Errc::bad_argument, "{} is not a host name", quoted(name));
    if (key == "localhost" || by_name_.contains(key))
        fail(Errc::bad_argument, "the name {} is taken", quoted(name));
    if (config.mtu < cep::Mtu::b256 || config.mtu > cep::Mtu::b4096)
        fail(Errc::bad_argument, "a host's MTU must be from 256 to 4096");

    for (std::size_t number = hosts_.size() + 1; config.addresses.empty(); ++number) {
        const auto byte = [&](unsigned shift) {
            return static_cast<std::uint8_t>(number >> shift);
        };
        const cep::IpAddress ip = cep::IpAddress::v4(10, byte(16), byte(8), byte(0));
        if (!by_address_.contains(ip)) config.addresses.push_back({{ip}});
    }
    for (Address& address : config.addresses) {
        address.port = 0;
        os::check_destination(address, {});
        if (address.ip.is_loopback() || address.ip.is_link_local() ||
            by_address_.contains(address.ip))
            fail(Errc::bad_argument, "{} is loopback, link-local or another host's",
                 address.host());
    }

    HostState& host = hosts_.emplace_back(*this, hosts_.size(), name, std::move(config));
    by_name_[key] = &host;
    for (const Address& address : host.config.addresses) by_address_[address.ip] = &host;
    history_.add_host(host.name);
    host.remark("up at " + host.config.addresses.front().host());
    host.boot();
    return host;
}

HostState* World::find_host(std::string_view name) const
{
    const auto found = by_name_.find(lower_case(name));
    return found == by_name_.end() ? nullptr : found->second;
}

HostState* World::find_host(const cep::IpAddress& ip) const
{
    const auto found = by_address_.find(ip);
    return found == by_address_.end() ? nullptr : found->second;
}

Thread& World::add_thread(std::shared_ptr<Process> process)
{
    return *live_.emplace_back(&threads_.emplace_back(std::move(process)));
}

void World::reap()
{
    if (std::exchange(is_in_handler_, true)) return;
    const auto has_ended = [](const Thread* thread) { return thread->process().has_ended(); };
    // One at a time, since a destructor may end another process.
    for (auto found = live_.begin();
         (found = std::ranges::find_if(live_, has_ended)) != live_.end();) {
        Thread& thread = **found;
        live_.erase(found);
        note_real_io(thread);
        thread.shut_down();
    }
    is_in_handler_ = false;
}

// Time

cep::Time World::from_now(cep::Duration time) const
{
    // Far enough from the clock's end that a timeout can still be added.
    constexpr cep::Time end = start + std::chrono::years{100};
    return now_ + std::clamp<cep::Duration>(time, {}, end - now_);
}

void World::after(cep::Duration time, std::function<void()> action)
{
    events_.emplace(from_now(time), std::move(action));
}

void World::check_not_running() const
{
    if (is_running_)
        fail(Errc::wrong_state,
             "the network is running already; in a handler, await an ndi::Timer");
}

bool World::run(const std::function<bool()>& condition, cep::Duration limit)
{
    check_not_running();
    is_running_ = true;
    BOOST_SCOPE_EXIT_ALL(this)
    {
        is_running_ = false;
    };

    const cep::Time end = from_now(limit);
    const auto holds = [&] { return condition && condition(); };
    bool held = holds(); // It may hold only once, as when it polls.
    for (bool has_more = true; has_more && !held; held = holds()) has_more = step(end);
    check_no_real_io();
    return held;
}

/// Runs what is ready, or else moves the clock. False once all is done that is due by `limit`.
bool World::step(cep::Time limit)
{
    cep::Time next = cep::Time::max();
    const std::size_t steps = run_threads(next);
    if (!events_.empty()) next = std::min(next, events_.begin()->first);

    // A handler takes no time. But a program that polls, or an endless exchange on a link with no
    // latency, would then stop the clock. So each thousand at one instant take up to a millisecond.
    steps_now_ += std::max<std::size_t>(steps, 1);
    if (steps_now_ >= 1000) {
        const cep::Time latest = now_ + std::chrono::milliseconds{1};
        if (next <= now_ || next > latest) next = latest;
    } else if (steps != 0) {
        return true;
    }
    if (next > now_) steps_now_ = 0;
    now_ = std::min(next, limit);

    // What these add for the same instant waits for the next step.
    const auto due = std::distance(events_.begin(), events_.upper_bound(now_));
    for (auto left = due; left != 0; --left) events_.extract(events_.begin()).mapped()();
    return next <= limit;
}

std::size_t World::run_threads(cep::Time& next)
{
    is_in_handler_ = true;
    BOOST_SCOPE_EXIT_ALL(this)
    {
        is_in_handler_ = false;
        reap();
    };
    std::size_t steps = 0;
    const std::size_t count = live_.size(); // A handler may add one.
    const std::size_t first = count == 0 ? 0 : order_() % count;
    for (std::size_t turn = 0; turn < count; ++turn)
        steps += live_[(first + turn) % count]->run(now_, next);
    return steps;
}

void World::note_real_io(Thread& thread)
{
    if (thread.has_real_io()) with_real_io_ = &thread.process().host();
}

void World::check_no_real_io()
{
    for (Thread* thread : live_) note_real_io(*thread);
    if (with_real_io_ == nullptr) return;
    fail(Errc::not_supported,
         "{} has made a timer or a socket of Asio's, which would use the real clock and network; "
         "use ndi::Timer",
         std::exchange(with_real_io_, nullptr)->name);
}

} // namespace ndcm::ndi::testing::detail
