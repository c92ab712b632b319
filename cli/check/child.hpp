// Jobs in a child process, which can be killed even while it is blocked inside a driver.
#pragma once

#include <cep/types.hpp>

#include <functional>
#include <optional>
#include <string>

namespace ndcm::cli::check {

/// What became of one job.
struct Answer {
    std::optional<std::string> line; ///< What it returned, if it did.
    std::string cause{};             ///< Otherwise, why not.
    cep::Duration elapsed{};
};

/// Runs in the child, and returns one line of text without its newline.
using Job = std::function<std::string(std::size_t index)>;

/// Runs `job` for each index below `count`, in turn, and gives `take` each answer. A job that
/// outlasts `deadline` is killed. After that, or a crash, a new child goes on with the next.
/// It stops early if is_interrupted(). This process must have no thread and no ndi context.
void run_in_child(std::size_t count, std::optional<cep::Duration> deadline, const Job& job,
                  const std::function<void(std::size_t index, const Answer&)>& take);

/// Has the first Ctrl-C or SIGTERM interrupt the jobs. A second one ends the process at once.
void catch_interrupts();

/// Whether such a signal has come, or the output cannot be written.
[[nodiscard]] bool is_interrupted();

} // namespace ndcm::cli::check
