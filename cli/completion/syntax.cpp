#include <cli/completion/syntax.hpp>

#include <algorithm>
#include <iterator>

namespace ndcm::cli {

std::vector<const CommandSyntax*> all_commands(const CommandSyntax& command)
{
    std::vector<const CommandSyntax*> all{&command};
    for (const CommandSyntax& below : command.commands)
        std::ranges::copy(all_commands(below), std::back_inserter(all));
    return all;
}

} // namespace ndcm::cli
