#pragma once

#include <dlfcn.h>

#include <atomic>

namespace ndcm::compat::verbs {

/// The definition of `name` that our `wrapper` hides. Other libraries' constructors may get here
/// before ours have run, and a forked child at any time, so it uses no guard and no lock of its
/// own.
template <auto wrapper, class Function = decltype(wrapper)>
Function next_symbol(const char* name)
{
    static constinit std::atomic<Function> found = nullptr;
    if (found.load() == nullptr) found = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
    return found;
}

} // namespace ndcm::compat::verbs
