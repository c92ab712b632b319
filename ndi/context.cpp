#include <ndi/context.hpp>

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

} // namespace

void set_tracer(const Executor& executor, Tracer tracer)
{
    with_runtime(executor, [&](auto& runtime) { runtime.set_tracer(std::move(tracer)); });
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

void start_progress_thread(const Executor& executor)
{
    with_runtime(executor, [](auto& runtime) { runtime.start_thread(); });
}

} // namespace ndcm::ndi
