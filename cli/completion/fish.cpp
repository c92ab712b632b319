// ndcm completion fish
#include <cli/completion/syntax.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ndcm::cli {
namespace {

constexpr std::string_view fish_script =
    R"sh(# Completion of ndcm for fish, from `ndcm completion fish`.
function __ndcm_command_is
    set -l path ndcm
    for word in (commandline -opc)[2..-1]
        if contains -- "$path $word" {paths}
            set path "$path $word"
        end
    end
    test "$path" = "$argv"
end

complete -c ndcm -e
complete -c ndcm -f
{rules})sh";

std::string fish_quote(std::string_view text)
{
    std::string quoted = "'";
    for (const char c : text) {
        if (c == '\'' || c == '\\') quoted += '\\';
        quoted += c;
    }
    return quoted + '\'';
}

/// The options of `complete` that describe `flag`.
std::string fish_options(const FlagSyntax& flag)
{
    std::string options =
        flag.name.starts_with("--") ? "-l " + flag.name.substr(2) : "-s " + flag.name.substr(1);
    if (!flag.value.empty()) options += flag.takes_file ? " -r -F" : " -x";
    if (!flag.choices.empty()) options += fmt::format(" -a '{}'", fmt::join(flag.choices, " "));
    return options;
}

} // namespace

std::string fish_completion(const CommandSyntax& program)
{
    std::vector<std::string> paths;
    std::string rules;
    for (const CommandSyntax* command : all_commands(program)) {
        if (command != &program) paths.push_back(fish_quote(command->path));
        const auto add = [&](const std::string& options, const std::string& help) {
            rules += fmt::format("complete -c ndcm -n '__ndcm_command_is {}' {} -d {}\n",
                                 command->path, options, fish_quote(help));
        };
        for (const CommandSyntax& below : command->commands) add("-a " + below.name, below.help);
        if (command->takes_file) add("-F", command->help);
        if (command->takes_program) {
            add("-n 'contains -- -- (commandline -opc)[-1]' -a '(__fish_complete_command)'",
                command->operand);
            add("-n 'contains -- -- (commandline -opc)' -F", command->operand);
        }
        for (const FlagSyntax& flag : command->flags) add(fish_options(flag), flag.help);
    }
    return fmt::format(fish_script, fmt::arg("paths", fmt::format("{}", fmt::join(paths, " "))),
                       fmt::arg("rules", rules));
}

} // namespace ndcm::cli
