// The public classes are handles. Each call takes the lock of the object behind the handle, and
// passes the call on to cm/ or verbs/. Any thread may make one.
#pragma once

#include <ndi/async.hpp>
#include <ndi/cm/runtime.hpp>

namespace ndcm::ndi::detail {

/// The Runtime of `executor`'s context, made on first use. The context keeps it.
cm::Runtime& runtime_of(const Executor& executor);

/// The one friend of the handles, through which they reach each other's objects.
struct Handles {
    template <class Handle, class... Args>
    static Handle make(Args&&... args)
    {
        return Handle{std::forward<Args>(args)...};
    }

    static const auto& core(const auto& handle) { return handle.core_; }
    static const auto& connection(const auto& connector) { return connector.core(); }
    static const auto& adapter(const auto& domain) { return domain.adapter_; }

    /// Throws if the adapter's device has gone.
    static verbs::Context& context_of(const auto& adapter)
    {
        verbs::Context& context = core(adapter)->context();
        context.check_present();
        return context;
    }
};

} // namespace ndcm::ndi::detail
