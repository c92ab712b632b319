#include <ndi/testing/network.hpp>

#include <ndi/base/failure.hpp>
#include <ndi/cm/explain.hpp>
#include <ndi/testing/detail/world.hpp>

#include <cstdio>

namespace ndcm::ndi::testing {
namespace {

constexpr auto by_test = detail::Links::Cutter::test;

} // namespace

Network::Network(const Config& config) : world_{std::make_unique<detail::World>(config)} {}

Network::~Network() // NOLINT(bugprone-exception-escape): a test may end for lack of memory.
{
    if (std::uncaught_exceptions() > exceptions_ && !world_->history().has_reader())
        std::fputs(ladder().c_str(), stderr);
}

Host& Network::add_host(std::string_view name, const HostConfig& config)
{
    return world_->add_host(name, config).handle;
}

detail::HostState& Network::state_of(const Host& host) const
{
    if (&host.state_.world != world_.get())
        fail(Errc::bad_argument, "{} is a host of another network", host.name());
    return host.state_;
}

void Network::run_for(cep::Duration time)
{
    world_->run({}, time);
}

bool Network::run_until(const std::function<bool()>& condition, cep::Duration limit)
{
    return world_->run(condition, limit);
}

void Network::check_can_run(const Host& host) const
{
    state_of(host).world.check_not_running();
}

void Network::await(Host& host, const std::function<bool()>& is_done, cep::Duration limit)
{
    const std::shared_ptr<detail::Process> process = state_of(host).process;
    if (!run_until([&] { return is_done() || process->has_ended(); }, limit)) {
        fail(Errc::timed_out, "the task on {} has not ended after {} of virtual time{}",
             host.name(), cm::seconds(limit),
             state_of(host).boots > 1 ? "; that host has restarted, and an object or executor of "
                                        "its earlier process completes nothing"
                                      : "");
    }
    if (!is_done()) fail(Errc::wrong_state, "the process on {} ended before its task", host.name());
}

void Network::after(cep::Duration time, std::function<void()> action)
{
    if (!action) fail(Errc::bad_argument, "the action is empty");
    world_->after(time, std::move(action));
}

void Network::set_link(const Link& link)
{
    world_->links().set(link);
}

void Network::set_link(const Host& a, const Host& b, const Link& link)
{
    world_->links().set(state_of(a), state_of(b), link);
    world_->links().set(state_of(b), state_of(a), link);
}

void Network::partition(const Host& a, const Host& b)
{
    world_->links().cut(state_of(a), state_of(b), by_test);
    world_->links().cut(state_of(b), state_of(a), by_test);
    state_of(a).remark("partitioned from " + b.name());
}

void Network::partition_one_way(const Host& from, const Host& to)
{
    world_->links().cut(state_of(from), state_of(to), by_test);
    state_of(from).remark("cannot reach " + to.name());
}

void Network::isolate(const Host& host)
{
    for (const detail::HostState& other : world_->hosts()) {
        if (&other == &state_of(host)) continue;
        world_->links().cut(state_of(host), other, by_test);
        world_->links().cut(other, state_of(host), by_test);
    }
    state_of(host).remark("is isolated");
}

void Network::heal(const Host& a, const Host& b)
{
    world_->links().heal(state_of(a), state_of(b), by_test);
    world_->links().heal(state_of(b), state_of(a), by_test);
    state_of(a).remark("healed with " + b.name());
}

void Network::heal()
{
    world_->links().heal_all();
    note("every partition is healed");
}

void Network::script_next(Kind kind, Fate fate, unsigned count)
{
    world_->links().script_next(kind, fate, count);
}

void Network::set_filter(std::function<std::optional<Fate>(const Packet&)> filter)
{
    world_->links().set_filter(std::move(filter));
}

void Network::start_chaos(const Chaos& chaos)
{
    std::vector<detail::HostState*> hosts;
    for (const Host* host : chaos.hosts) {
        if (host == nullptr) fail(Errc::bad_argument, "a host of the chaos is null");
        hosts.push_back(&state_of(*host));
    }
    world_->outages().start(chaos, std::move(hosts));
}

void Network::stop_chaos()
{
    world_->outages().stop();
}

cep::Time Network::now() const
{
    return world_->now();
}

cep::Duration Network::elapsed() const
{
    return world_->elapsed();
}

std::uint64_t Network::random()
{
    return world_->random();
}

void Network::note(std::string_view text)
{
    world_->history().add_remark(elapsed(), detail::History::nobody, std::string{text});
}

std::string Network::ladder(std::size_t lines) const
{
    return fmt::format("seed {}\n{}", world_->seed(), world_->history().ladder(lines));
}

std::vector<std::string> Network::transcript() const
{
    return world_->history().transcript();
}

} // namespace ndcm::ndi::testing
