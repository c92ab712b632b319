// ndcm completion zsh
#include <cli/completion/syntax.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace ndcm::cli {
namespace {

constexpr std::string_view zsh_script = R"sh(#compdef ndcm
# Completion of ndcm for zsh, from `ndcm completion zsh`.
{}
# Loaded from fpath, this file is the first call of _ndcm.
if [[ $funcstack[1] == _ndcm ]]; then
    _ndcm "$@"
else
    compdef _ndcm ndcm
fi
)sh";

constexpr std::string_view zsh_leaf = R"sh(
{name}() {{
    _arguments{specs}
}}
)sh";

constexpr std::string_view zsh_parent = R"sh(
{name}() {{
    local curcontext=$curcontext state state_descr line
    local -A opt_args
    local -a names=({commands}
    )
    _arguments -C{specs} \
        '1: :->command' '*:: :->rest' && return
    case $state in
    command) _describe command names ;;
    rest) (( $+functions[{name}_$words[1]] )) && {name}_$words[1] ;;
    esac
}}
)sh";

std::string zsh_quote(std::string_view text)
{
    std::string quoted = "'";
    for (const char c : text) quoted += c == '\'' ? std::string{R"('\'')"} : std::string{c};
    return quoted + '\'';
}

/// Escapes what would end a field of a specification for _arguments.
std::string zsh_field(std::string_view text)
{
    std::string field;
    for (const char c : text) {
        if (c == '[' || c == ']' || c == ':' || c == '\\') field += '\\';
        field += c;
    }
    return field;
}

std::string zsh_spec(const FlagSyntax& flag)
{
    if (flag.value.empty()) return fmt::format("{}[{}]", flag.name, zsh_field(flag.help));

    std::string action = " "; // Shows the value's name, and offers nothing.
    if (!flag.choices.empty()) action = fmt::format("({})", fmt::join(flag.choices, " "));
    if (flag.takes_file) action = "_files";
    return fmt::format("{}=[{}]:{}:{}", flag.name, zsh_field(flag.help), zsh_field(flag.value),
                       action);
}

std::string zsh_function(const CommandSyntax& command)
{
    std::string name = '_' + command.path;
    std::ranges::replace(name, ' ', '_');

    std::string specs;
    const auto add = [&](const std::string& spec) { specs += " \\\n        " + zsh_quote(spec); };
    for (const FlagSyntax& flag : command.flags) add(zsh_spec(flag));
    if (command.takes_program) {
        specs.insert(0, " -S"); // No flag follows --.
        add(fmt::format("(-)1:{}: _command_names -e", command.operand));
        add("*:ARGUMENT:_files");
    } else if (!command.operand.empty()) {
        add(fmt::format("1:{}:{}", command.operand, command.takes_file ? "_files" : " "));
    }
    if (command.commands.empty())
        return fmt::format(zsh_leaf, fmt::arg("name", name), fmt::arg("specs", specs));

    std::string commands;
    for (const CommandSyntax& below : command.commands)
        commands += "\n        " + zsh_quote(below.name + ':' + below.help);
    return fmt::format(zsh_parent, fmt::arg("name", name), fmt::arg("specs", specs),
                       fmt::arg("commands", commands));
}

} // namespace

std::string zsh_completion(const CommandSyntax& program)
{
    std::string functions;
    for (const CommandSyntax* command : all_commands(program)) functions += zsh_function(*command);
    return fmt::format(zsh_script, functions);
}

} // namespace ndcm::cli
