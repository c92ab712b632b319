#include <ndi/context.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/detail/runtime.hpp>
#include <ndi/roce/capture.hpp>

namespace ndcm::ndi {
namespace {

void with_runtime(const Executor& executor, const std::function<void(detail::Runtime&)>& action)
{
    const auto runtime = detail::Runtime::of(executor);
    const auto held = runtime->lock();
    action(*runtime);
}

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

void set_tracer(const Executor& executor, Tracer tracer)
{
    with_runtime(executor, [&](auto& runtime) { runtime.set_tracer(std::move(tracer)); });
}

void set_faults(const Executor& executor, const Faults& faults)
{
    if (!is_sound(faults)) {
        detail::fail(Errc::bad_argument,
                     "a fault's chance must be from 0 to 1, and its times from 0 to a year");
    }
    with_runtime(executor, [&](auto& runtime) { runtime.set_faults(faults); });
}

void start_capture(const Executor& executor, const std::string& path)
{
    with_runtime(executor, [&](auto& runtime) {
        roce::capture_of(runtime).open(path);
        runtime.set_capturing(true);
    });
}

void stop_capture(const Executor& executor)
{
    with_runtime(executor, [](auto& runtime) {
        runtime.set_capturing(false);
        roce::capture_of(runtime).close();
    });
}

void set_on_demand_paging(const Executor& executor, bool wanted)
{
    with_runtime(executor, [&](auto& runtime) { runtime.set_paging(wanted); });
}

void start_progress_thread(const Executor& executor)
{
    with_runtime(executor, [](auto& runtime) { runtime.start_thread(); });
}

} // namespace ndcm::ndi
