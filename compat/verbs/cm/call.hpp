// How an rdma_ call is refused.
#pragma once

#include <compat/verbs/call.hpp>

namespace ndcm::compat::verbs::cm {

/// Ends the call with the errno `error`, unless it `holds`. The trace prints `otherwise`.
inline void require(bool holds, std::string_view otherwise, int error = EINVAL)
{
    if (!holds) refuse(error, "{}", otherwise);
}

/// For the result of a call that has set errno if it failed.
inline void require_success(bool succeeded)
{
    if (!succeeded) throw std::system_error{errno, std::generic_category()};
}

} // namespace ndcm::compat::verbs::cm
