#include <cli/check/results.hpp>

#include <cli/output.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace ndcm::cli::check {
namespace {

using Event = nlohmann::ordered_json;

void print(const std::string& line)
{
    write_text(Stream::out, line + '\n');
}

std::string name_of(Outcome outcome)
{
    switch (outcome) {
    case Outcome::passed: return "passed";
    case Outcome::failed: return "failed";
    case Outcome::not_claimed: return "not claimed";
    case Outcome::skipped: return "skipped";
    }
    return "?";
}

Event with_adapter(Event event, const Target& target)
{
    event.update(Event{{"address", target.address},
                       {"fabric", name(target.fabric)},
                       {"device", target.device},
                       {"port", target.port},
                       {"transport", target.transport},
                       {"driver", target.driver},
                       {"firmware", target.firmware}});
    return event;
}

} // namespace

void Results::heading(const Target& target)
{
    ++adapters_;
    if (json_) return print(with_adapter({{"event", "adapter"}}, target).dump());
    print(fmt::format(
        "{} on {}: {} {}, driver {}, {}", target.address, name(target.fabric), target.transport,
        target.device.empty() ? "in user space"
                              : fmt::format("on {} port {}", target.device, target.port),
        target.driver, target.firmware.empty() ? "no firmware" : "firmware " + target.firmware));
}

void Results::row(const Target& target, std::string_view name, const Verdict& verdict,
                  cep::Duration elapsed)
{
    ++rows_[verdict.outcome];
    const std::string outcome = name_of(verdict.outcome);
    if (!json_) {
        return print(fmt::format("  {:<22}{}{}{}", name, outcome,
                                 verdict.message.empty() ? "" : ": ", verdict.message));
    }
    const Event event{{"event", "check"},
                      {"name", name},
                      {"outcome", outcome},
                      {"message", verdict.message},
                      {"seconds", in_seconds(elapsed)}};
    print(with_adapter(event, target).dump());
}

void Results::note(const std::string& device, const std::string& message) const
{
    if (!json_) return print("note: " + message);
    print(Event{{"event", "note"}, {"device", device}, {"message", message}}.dump());
}

void Results::unusable(const std::string& message)
{
    ++unusable_;
    Report{json_, false}.error({.message = message});
}

void Results::summary(cep::Duration elapsed)
{
    const std::size_t passed = rows_[Outcome::passed];
    const std::size_t failed = rows_[Outcome::failed];
    const std::size_t not_claimed = rows_[Outcome::not_claimed];
    const std::size_t skipped = rows_[Outcome::skipped];
    if (json_) {
        return print(Event{{"event", "result"},
                           {"adapters", adapters_},
                           {"passed", passed},
                           {"failed", failed},
                           {"not_claimed", not_claimed},
                           {"skipped", skipped},
                           {"errors", unusable_},
                           {"seconds", in_seconds(elapsed)}}
                         .dump());
    }
    print(fmt::format("{} passed, {} failed, {} not claimed{}, on {} adapter{}, in {:.2f} s{}",
                      passed, failed, not_claimed,
                      skipped == 0 ? "" : fmt::format(", {} skipped", skipped), adapters_,
                      adapters_ == 1 ? "" : "s", in_seconds(elapsed),
                      unusable_ == 0 ? "" : "; some hardware could not be checked"));
}

bool Results::is_success() const
{
    const auto failed = rows_.find(Outcome::failed);
    return adapters_ != 0 && unusable_ == 0 && (failed == rows_.end() || failed->second == 0);
}

} // namespace ndcm::cli::check
