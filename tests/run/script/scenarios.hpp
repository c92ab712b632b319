#pragma once

#include <span>

namespace script {

struct Scenario {
    const char* name;
    void (*run)();
};

std::span<const Scenario> connects();
std::span<const Scenario> synchronous_ids();
std::span<const Scenario> endings();
std::span<const Scenario> ids();
std::span<const Scenario> wrong_states();

} // namespace script
