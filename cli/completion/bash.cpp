// ndcm completion bash
#include <cli/completion/syntax.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ndcm::cli {
namespace {

constexpr std::string_view bash_script =
    R"sh(# Completion of ndcm for bash, from `ndcm completion bash`.
_ndcm() {{
    local command=ndcm word current=${{2#=}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=()
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        case "$command $word" in
        {paths}) command+=" $word" ;;
        esac
    done
    # bash makes three words of --flag=value.
    if [[ $previous == = && ${{COMP_LINE:0:COMP_POINT}} == *="$current" ]]; then
        previous=${{COMP_WORDS[COMP_CWORD - 2]}}
    fi

    case "$command:$previous:$current" in
{cases}    esac
    mapfile -t COMPREPLY < <(IFS=' ' && compgen -W "${{words[*]}}" -- "$current")
}}
complete -F _ndcm ndcm
)sh";

/// The cases for the words that follow `command`. Values come first, as one may begin with a dash.
std::string bash_cases(const CommandSyntax& command)
{
    std::string cases;
    const auto add = [&](std::string_view pattern, std::string_view action) {
        cases += fmt::format("    '{}':{}) {} ;;\n", command.path, pattern, action);
    };
    const auto offer = [](const std::vector<std::string>& words) {
        return fmt::format("words=({})", fmt::join(words, " "));
    };

    std::vector<std::string> flags;
    for (const FlagSyntax& flag : command.flags) {
        flags.push_back(flag.name);
        if (flag.value.empty()) continue;
        add(flag.name + ":*", flag.takes_file ? "compopt -o default" : offer(flag.choices));
    }
    std::vector<std::string> commands;
    commands.reserve(command.commands.size());
    for (const CommandSyntax& below : command.commands) commands.push_back(below.name);

    if (command.takes_program)
        add("--:*", R"(mapfile -t words < <(compgen -c -- "$current"); compopt -o default)");
    const bool takes_files = command.takes_file || command.takes_program;
    if (!commands.empty() || takes_files) add("*:-*", offer(flags));
    add("*", takes_files ? "compopt -o default" : offer(commands.empty() ? flags : commands));
    return cases;
}

} // namespace

std::string bash_completion(const CommandSyntax& program)
{
    std::vector<std::string> paths;
    std::string cases;
    for (const CommandSyntax* command : all_commands(program)) {
        if (command != &program) paths.push_back('\'' + command->path + '\'');
        cases += bash_cases(*command);
    }
    return fmt::format(bash_script, fmt::arg("paths", fmt::format("{}", fmt::join(paths, " | "))),
                       fmt::arg("cases", cases));
}

} // namespace ndcm::cli
