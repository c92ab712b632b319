// The NDCM_* variables.
#pragma once

#include <functional>
#include <string>

namespace ndcm::ndi::detail {

class Runtime;

/// Calls `read` with the value, if that is set and not empty. Its Error then names the variable.
void read_variable(const std::string& name, const std::function<void(std::string_view)>& read);

/// Applies NDCM_TRACE, NDCM_ON_DEMAND_PAGING and NDCM_FAULTS, unless that is done or the program
/// has made its own choice.
void apply_environment(Runtime& runtime);

} // namespace ndcm::ndi::detail
