// cm/ makes and ends connections, the same on both fabrics: names, deadlines, the Endpoint, and
// what an ending means for the QP. A fabric derives from the classes in id.hpp and provider.hpp.
//
// Threading: everything here needs the context lock, unless it says otherwise, and never runs for
// a post. It takes a QP's lock for each call on the QP. os/mutex.hpp has the order of the locks.
#pragma once

#include <ndi/cm/provider.hpp>
#include <ndi/cm/tracing.hpp>
#include <ndi/os/ttl_cache.hpp>

namespace ndcm::ndi::cm {

/// What all ndcm objects on one execution context share: its Reactor, its settings, and a Provider
/// for each fabric that it has used.
class Runtime final : public os::Reactor {
public:
    /// The automatic choice takes the first of `fabrics` that claims an address.
    Runtime(const Executor& executor, std::shared_ptr<os::Machine> machine,
            std::span<const FabricEntry> fabrics)
        : Reactor{executor, std::move(machine)}, fabrics_{fabrics}, providers_(fabrics.size())
    {}

    /// The Runtime that `context` is on. Needs no lock.
    static Runtime& of(const verbs::Context& context)
    {
        return static_cast<Runtime&>(context.reactor());
    }

    /// Needs no lock.
    [[nodiscard]] std::shared_ptr<Runtime> shared()
    {
        return std::static_pointer_cast<Runtime>(shared_from_this());
    }

    /// Which fabric serves `local`, which may be a wildcard, if `wish` leaves the choice to us.
    /// Throws if the settings rule that fabric out.
    [[nodiscard]] Fabric choose(const Address& local, Fabric wish);

    /// It is started on first use.
    [[nodiscard]] Provider& provider(Fabric fabric);

    /// `local` on the chosen fabric.
    [[nodiscard]] std::shared_ptr<verbs::SourceAddress> open(const Address& local, Fabric wish);

    /// As os::Machine::route_to(), with a cache.
    [[nodiscard]] os::Route route_to(const Address& peer,
                                     const std::optional<Address>& source = {});

    // As in ndi/context.hpp. What the program has not set comes from the environment, at the first
    // choose().

    void set_faults(const Faults& faults);
    void set_paging(bool wanted);
    void start_capture(const std::string& path);
    void stop_capture();

    /// Options::from_environment(), as it was at the first call that succeeded. It takes the lock.
    [[nodiscard]] const Options& default_options();

    [[nodiscard]] Tracing& tracing() { return tracing_; }
    [[nodiscard]] bool has_faults() const { return faults_ && faults_->any(); }
    [[nodiscard]] bool wants_paging() const { return wants_paging_.value_or(false); }

    /// A name lookup. fork() does not copy its thread, so a child calls `on_fork` to end it.
    struct Lookup : ListHook {
        std::function<void()> on_fork;
    };
    List<Lookup> lookups;

private:
    void on_idle() override;
    void on_fork() override;
    void on_unlocked() override;
    void apply_environment();
    [[nodiscard]] std::size_t index_of(Fabric fabric) const;

    [[nodiscard]] Provider& in_process() { return provider(fabrics_.back().fabric); }

    std::span<const FabricEntry> fabrics_;
    os::TtlCache<std::pair<Address, std::optional<Address>>, os::Route> routes_;
    os::TtlCache<Address, Fabric> choices_;
    Tracing tracing_{*this, [this] { call_after_unlock(); }};
    std::optional<Options> default_options_;
    std::optional<Faults> faults_;
    std::optional<bool> wants_paging_;
    bool is_capturing_ = false;
    std::vector<std::unique_ptr<Provider>> providers_; // In the order of fabrics_.
};

/// What Options::busy_poll asks of a Runtime, for as long as this exists.
class BusyPollOption {
public:
    /// Throws if the time is out of range.
    BusyPollOption(Runtime& runtime, const Options& options);

private:
    std::optional<os::BusyPoll> busy_poll_;
};

} // namespace ndcm::ndi::cm
