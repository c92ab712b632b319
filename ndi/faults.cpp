#include <ndi/faults.hpp>

#include <ndi/base/failure.hpp>
#include <ndi/base/text.hpp>
#include <ndi/units.hpp>

#include <set>

namespace ndcm::ndi {
namespace {

using Text = std::string_view;

Faults::Period parse_period(Text text)
{
    const std::size_t plus = text.find('+');
    if (plus == Text::npos) return {parse_duration(text)};
    return {parse_duration(text.substr(0, plus)), parse_duration(text.substr(plus + 1))};
}

struct Kind {
    Text name;
    void (*set)(Faults& faults, Text value);
};

constexpr auto kinds = std::to_array<Kind>({
    {"loss", [](Faults& f, Text text) { f.loss = parse_chance(text); }},
    {"repeat", [](Faults& f, Text text) { f.repeat = parse_chance(text); }},
    {"reorder", [](Faults& f, Text text) { f.reorder = parse_chance(text); }},
    {"delay", [](Faults& f, Text text) { f.delay = parse_duration(text); }},
    {"partition", [](Faults& f, Text text) { f.partition = parse_period(text); }},
    {"removal", [](Faults& f, Text text) { f.removal = parse_period(text); }},
    {"seed", [](Faults& f, Text text) { f.seed = parse_number(text, 0, UINT64_MAX); }},
});

void add(Faults& faults, Text item, std::set<Text>& named)
{
    const std::size_t equals = item.find('=');
    const std::string name = lower_case(trimmed(item.substr(0, equals)));
    const auto* kind = std::ranges::find(kinds, name, &Kind::name);
    if (equals == Text::npos || kind == kinds.end()) {
        fail(Errc::bad_argument,
             "{} is not a fault; write loss=1%, repeat=1%, reorder=1%, delay=5ms, "
             "partition=START[+LENGTH], removal=START[+LENGTH] or seed=N, with commas between",
             quoted(item));
    }
    if (!named.insert(kind->name).second)
        fail(Errc::bad_argument, "{} is given twice, and each fault can have one value", name);
    try {
        kind->set(faults, item.substr(equals + 1));
    } catch (const Error& error) {
        fail(error.code(), "{}: {}", name, error.what());
    }
}

} // namespace

Faults Faults::parse(Text text)
{
    Faults faults;
    if (is_off(text)) return faults;
    std::set<Text> named;
    while (!text.empty()) {
        const Text item = text.substr(0, text.find(','));
        if (!trimmed(item).empty()) add(faults, item, named);
        text.remove_prefix(std::min(item.size() + 1, text.size()));
    }
    return faults;
}

Faults Faults::from_environment()
{
    Faults faults;
    read_variable("NDCM_FAULTS", [&](Text text) { faults = parse(text); });
    return faults;
}

} // namespace ndcm::ndi
