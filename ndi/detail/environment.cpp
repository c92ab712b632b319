#include <ndi/detail/environment.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/detail/runtime.hpp>
#include <ndi/detail/text.hpp>

#include <cstdio>
#include <cstdlib>

namespace ndcm::ndi::detail {
namespace {

/// Draws the ladder on the standard error, with the two ends after each line.
Tracer printer()
{
    return [start = std::optional<cep::Time>{}](const TraceEvent& event) mutable {
        const std::string head = start ? "" : cep::draw_ladder_head() + '\n';
        start = start.value_or(now());
        const std::string text = fmt::format(
            "{}{} {} {}\n", head, cep::draw(event.rung, now() - *start), event.local, event.peer);
        std::fputs(text.c_str(), stderr);
    };
}

/// A program that gets only a status, as a legacy one does, cannot say which variable is wrong.
void trace_mistake(const std::string& name, const Error& error)
{
    const char* trace = std::getenv("NDCM_TRACE");
    if (trace != nullptr && *trace != '\0' && !is_off(trace))
        std::fputs(fmt::format("ndcm: {}: {}\n", name, error.what()).c_str(), stderr);
}

} // namespace

void read_variable(const std::string& name, const std::function<void(std::string_view)>& read)
{
    const char* value = std::getenv(name.c_str());
    if (value == nullptr || *value == '\0') return;
    try {
        read(value);
    } catch (const Error& error) {
        trace_mistake(name, error);
        fail(error.code(), "{}: {}", name, error.what());
    }
}

void apply_environment(Runtime& runtime)
{
    if (!runtime.has_chosen_tracer()) {
        bool wanted = false;
        read_variable("NDCM_TRACE", [&](std::string_view text) { wanted = parse_switch(text); });
        runtime.set_tracer(wanted ? printer() : Tracer{});
    }
    if (!runtime.wants_paging()) {
        bool wanted = false;
        read_variable("NDCM_ON_DEMAND_PAGING",
                      [&](std::string_view text) { wanted = parse_switch(text); });
        runtime.set_paging(wanted);
    }
    if (!runtime.faults()) runtime.set_faults(Faults::from_environment());
}

} // namespace ndcm::ndi::detail
