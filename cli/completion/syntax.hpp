// The program's commands and flags, as far as a shell needs them, and each shell's script.
#pragma once

#include <string>
#include <vector>

namespace ndcm::cli {

/// One spelling of a flag.
struct FlagSyntax {
    std::string name;                 ///< With its dashes.
    std::string help;                 ///< One line.
    std::string value;                ///< What it takes, as --help shows it. Empty if nothing.
    std::vector<std::string> choices; ///< Every value that it takes, if they can be listed.
    bool takes_file = false;          ///< Its value is a path.
};

/// The program, or one of its commands. Names and choices are words that no shell needs quoted.
struct CommandSyntax {
    std::string name;                    ///< Its last word: "core".
    std::string path;                    ///< All of its words: "ndcm bench core".
    std::string help;                    ///< One line.
    std::string operand;                 ///< The name of its positional argument, if it has one.
    bool takes_file = false;             ///< That is a path.
    bool takes_program = false;          ///< That is a program, and its arguments follow.
    std::vector<FlagSyntax> flags;       ///< Its own, without those of its commands.
    std::vector<CommandSyntax> commands; ///< One of these must follow it, if there are any.
};

/// `command` and every command below it, parents first. They point into `command`.
[[nodiscard]] std::vector<const CommandSyntax*> all_commands(const CommandSyntax& command);

/// A script for bash to source. It does not need the bash-completion package.
[[nodiscard]] std::string bash_completion(const CommandSyntax& program);

/// A script for zsh to source after compinit, or to load as the file _ndcm on its fpath.
[[nodiscard]] std::string zsh_completion(const CommandSyntax& program);

/// A script for fish to source.
[[nodiscard]] std::string fish_completion(const CommandSyntax& program);

} // namespace ndcm::cli
