// The commands and their flags, as CLI11 is told of them.
#pragma once

#include <cli/arguments.hpp>

#include <CLI/CLI.hpp>

namespace ndcm::cli {

/// Which commands get the flags of the tunables. CLI11 compares each flag with every other, so a
/// run adds them only to its own command.
enum class TunablesFor : std::uint8_t { command_run, every_command };

/// The tunables that size a QP.
inline constexpr auto qp_sizes =
    std::to_array<std::string_view>({"send-depth", "receive-depth", "max-buffers", "max-inline"});

/// Gives `app` every command and flag. Parsing then fills in `args`.
void describe_program(CLI::App& app, Arguments& args, TunablesFor scope);

/// Prints the script for the shell that the parsed command `completion` names.
void print_completion(const CLI::App& completion);

} // namespace ndcm::cli
