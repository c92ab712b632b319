// A preload does not reach a program that opens libibverbs by name and asks that handle for its
// symbols. So it is given our handle, which also finds the real libraries, since we link them.
#include <compat/verbs/next_symbol.hpp>

#include <string_view>

namespace {

bool is_rdma_library(std::string_view path)
{
    path.remove_prefix(path.rfind('/') + 1);
    return path.starts_with("libibverbs.so") || path.starts_with("librdmacm.so");
}

} // namespace

/// The real one searches the RUNPATH of the code that it will return to. So this must end in a tail
/// call, for which the build always optimises this file and keeps sanitizers out of it.
extern "C" void* dlopen(const char* file, int mode) noexcept
{
    // The loader knows a library that is loaded by its SONAME.
    if (file != nullptr && is_rdma_library(file)) file = "libndcm_verbs.so";
    return ndcm::compat::verbs::next_symbol<dlopen>("dlopen")(file, mode);
}
