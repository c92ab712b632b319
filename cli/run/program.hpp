// The program that `ndcm run` starts.
#pragma once

#include <cli/arguments.hpp>

#include <stdexcept>
#include <string>

namespace ndcm::cli {

/// What the functions here throw. Its status tells it from a failure of the program itself.
struct CannotRun : std::runtime_error {
    CannotRun(const std::string& program, std::string_view why,
              Status its_status = Status::cannot_run);

    Status status;
};

/// The file that a shell would run for `name`. Throws if there is none.
[[nodiscard]] std::string find_program(const std::string& name);

/// Throws if the dynamic linker would not preload `library` into `program`. It would say little or
/// nothing, and the program would run on the system's libraries.
void check_preloadable(const std::string& program, const std::string& library);

} // namespace ndcm::cli
