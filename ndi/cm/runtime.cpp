#include <ndi/cm/runtime.hpp>

#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>

namespace ndcm::ndi::cm {

Fabric Runtime::choose(const Address& local, Fabric wish)
{
    apply_environment();
    // So that a program which asks for an adapter runs unchanged in a simulation.
    if (machine().is_simulated()) return fabrics_.back().fabric;
    if (wish == Fabric::automatic) {
        wish = choices_.get(now(), local, [&] {
            return std::ranges::find_if(fabrics_, [&](auto& one) { return one.claims(local); })
                ->fabric;
        });
    }
    if (fabrics_[index_of(wish)].is_in_process || (!is_capturing_ && !has_faults())) return wish;
    fail(Errc::not_supported,
         "cannot {} on {}, whose packets never pass through ndcm; use the {} fabric, or {}",
         is_capturing_ ? "capture" : "inject faults", name(wish), name(fabrics_.back().fabric),
         is_capturing_ ? "tcpdump on the device" : "leave out NDCM_FAULTS");
}

std::size_t Runtime::index_of(Fabric fabric) const
{
    const auto found = std::ranges::find(fabrics_, fabric, &FabricEntry::fabric);
    if (found == fabrics_.end()) fail(Errc::bad_argument, "there is no such fabric");
    return static_cast<std::size_t>(found - fabrics_.begin());
}

Provider& Runtime::provider(Fabric fabric)
{
    const std::size_t index = index_of(fabric);
    if (!providers_[index]) providers_[index] = fabrics_[index].start(*this);
    return *providers_[index];
}

std::shared_ptr<verbs::SourceAddress> Runtime::open(const Address& local, Fabric wish)
{
    if (local.ip.is_wildcard())
        fail(Errc::bad_address, "an adapter needs one address, and {} stands for all",
             local.host());
    return provider(choose(local, wish)).open(local);
}

os::Route Runtime::route_to(const Address& peer, const std::optional<Address>& source)
{
    return routes_.get(now(), {peer, source}, [&] { return machine().route_to(peer, source); });
}

const Options& Runtime::default_options()
{
    const Locked held{*this};
    if (!default_options_) default_options_ = Options::from_environment();
    return *default_options_;
}

void Runtime::apply_environment()
{
    tracing_.apply_environment();
    if (!wants_paging_) wants_paging_ = is_switched_on("NDCM_ON_DEMAND_PAGING");
    if (!faults_) set_faults(Faults::from_environment());
}

void Runtime::set_faults(const Faults& faults)
{
    const bool had_faults = has_faults();
    faults_ = faults;
    if (had_faults || faults.any()) in_process().set_faults(faults);
}

void Runtime::start_capture(const std::string& path)
{
    in_process().start_capture(path);
    is_capturing_ = true;
}

void Runtime::stop_capture()
{
    is_capturing_ = false;
    in_process().stop_capture();
}

void Runtime::set_paging(bool wanted)
{
    for (const FabricEntry& entry : fabrics_) {
        if (!entry.is_in_process && providers_[index_of(entry.fabric)] && wants_paging_ != wanted)
            fail(Errc::wrong_state, "choose on-demand paging before the context first uses {}",
                 name(entry.fabric));
    }
    wants_paging_ = wanted;
}

void Runtime::on_idle()
{
    for (const auto& provider : providers_) {
        if (provider) provider->on_idle();
    }
}

void Runtime::on_unlocked()
{
    const auto keep_alive = shared_from_this(); // The tracer may destroy anything.
    tracing_.deliver();
}

void Runtime::on_fork()
{
    tracing_.on_fork();
    for (const auto& provider : providers_) {
        if (provider) provider->on_fork();
    }
    while (!lookups.empty()) std::function{lookups.front().on_fork}(); // It destroys the Lookup.
}

BusyPollOption::BusyPollOption(Runtime& runtime, const Options& options)
{
    if (options.busy_poll == cep::Duration{}) return;
    if (options.busy_poll < cep::Duration{} || options.busy_poll > Options::max_busy_poll)
        fail(Errc::bad_argument, "busy_poll must be from 0 to 1 s");
    busy_poll_.emplace(runtime, options.busy_poll);
}

} // namespace ndcm::ndi::cm
