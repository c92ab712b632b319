#pragma once

#include <utility>

namespace ndcm::ndi::detail {

/// The one friend of the public handles, through which they reach each other's insides.
struct Handles {
    template <class Handle, class... Args>
    static Handle make(Args&&... args)
    {
        return Handle{std::forward<Args>(args)...};
    }

    template <class Handle>
    static const auto& core(const Handle& handle)
    {
        return handle.core_;
    }

    template <class Connector>
    static const auto& connection(const Connector& connector)
    {
        return connector.self().core;
    }
};

} // namespace ndcm::ndi::detail
