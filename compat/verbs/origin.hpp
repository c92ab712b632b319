#pragma once

#include <compat/verbs/call.hpp>
#include <ndi/os/mutex.hpp>

namespace ndcm::compat::verbs {

/// The process that made an object. The child of a fork() has a copy of the object, but not the
/// thread that serves it.
class Origin {
public:
    [[nodiscard]] bool is_inherited() const { return forks_ != ndi::os::fork_count(); }

    /// Throws in such a child, with the errno that Linux gives for an inherited event channel.
    void check_not_inherited() const
    {
        if (is_inherited())
            refuse(EACCES,
                   "this process inherited the object through fork(), and may only destroy it");
    }

private:
    std::uint64_t forks_ = ndi::os::fork_count();
};

} // namespace ndcm::compat::verbs
