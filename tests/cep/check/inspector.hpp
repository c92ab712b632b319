#pragma once

#include <cep/manager.hpp>

#include <string>

namespace ndcm::cep::detail {

struct Inspector {
    /// All that decides what `manager` will do, if it has no ids but `ids`. Times count from `now`.
    /// The counters, and where in its tables a thing lies, are left out.
    static std::string fingerprint(const Manager& manager, Time now, std::span<const CommId> ids);

    /// Throws unless a Manager with no deadline holds just the user's `owned` endpoints, of which
    /// `established` are that.
    static void check_at_rest(const Manager& manager, std::size_t owned, std::size_t established);
};

/// Adds the bytes of `values` to a fingerprint.
template <class... Values>
void append(std::string& print, const Values&... values)
{
    static_assert((std::has_unique_object_representations_v<Values> && ...));
    (print.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

} // namespace ndcm::cep::detail
