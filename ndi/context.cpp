#include <ndi/context.hpp>

#include <ndi/base/failure.hpp>
#include <ndi/detail/handles.hpp>
#include <ndi/rdmacm/fabric.hpp>
#include <ndi/roce/fabric.hpp>

namespace ndcm::ndi {
namespace {

constexpr auto fabrics = std::to_array<cm::FabricEntry>({
    {Fabric::rdmacm, false, rdmacm::claims, rdmacm::start},
    {Fabric::roce, true, [](const Address&) { return true; }, roce::start},
});

bool is_sound(const Faults& faults)
{
    const auto is_chance = [](double chance) { return chance >= 0 && chance <= 1; };
    const auto is_time = [](cep::Duration time) {
        return time >= cep::Duration{} && time <= std::chrono::years{1};
    };
    const auto is_period = [&](const std::optional<Faults::Period>& period) {
        return !period || (is_time(period->start) && (!period->length || is_time(*period->length)));
    };
    return is_chance(faults.loss) && is_chance(faults.repeat) && is_chance(faults.reorder) &&
           is_time(faults.delay) && is_period(faults.partition) && is_period(faults.removal);
}

} // namespace

cm::Runtime& detail::runtime_of(const Executor& executor)
{
    const auto make = [](const Executor& first,
                         std::shared_ptr<os::Machine> machine) -> std::shared_ptr<os::Reactor> {
        return std::make_shared<cm::Runtime>(first, std::move(machine), fabrics);
    };
    return static_cast<cm::Runtime&>(os::Reactor::of(executor, make));
}

using detail::runtime_of;

void set_tracer(const Executor& executor, Tracer tracer, TraceLevel least)
{
    runtime_of(executor).tracing().set(std::move(tracer), least);
}

void set_faults(const Executor& executor, const Faults& faults)
{
    if (!is_sound(faults)) {
        fail(Errc::bad_argument,
             "a fault's chance must be from 0 to 1, and its times from 0 to a year");
    }
    locked(runtime_of(executor))->set_faults(faults);
}

void start_capture(const Executor& executor, const std::string& path)
{
    locked(runtime_of(executor))->start_capture(path);
}

void stop_capture(const Executor& executor)
{
    locked(runtime_of(executor))->stop_capture();
}

void set_on_demand_paging(const Executor& executor, bool wanted)
{
    locked(runtime_of(executor))->set_paging(wanted);
}

void start_progress_thread(const Executor& executor)
{
    runtime_of(executor).start_thread();
}

} // namespace ndcm::ndi
