// The program that `ndcm run` starts.
#pragma once

#include <string>

namespace ndcm::cli {

/// The file that a shell would run for `name`. Throws if there is none.
[[nodiscard]] std::string find_program(const std::string& name);

/// Throws if the dynamic linker would not preload `library` into `program`. It would say little or
/// nothing, and the program would run on the system's libraries.
void check_preloadable(const std::string& program, const std::string& library);

} // namespace ndcm::cli
