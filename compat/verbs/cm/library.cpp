#include <compat/verbs/cm/library.hpp>

#include <compat/verbs/cm/id.hpp>
#include <ndi/roce/fabric.hpp>

#include <thread>

namespace ndcm::compat::verbs::cm {

Library& Library::get()
{
    // Not a mutex, which a fork() might copy while it is held.
    static constinit std::atomic<Library*> current = nullptr;
    static constinit std::atomic<std::uint64_t> started_at = UINT64_MAX; // A count of forks.
    for (const std::uint64_t forks = ndi::os::fork_count();; std::this_thread::yield()) {
        Library* const found = current;
        if (found != nullptr && !found->is_inherited()) return *found;
        if (started_at.exchange(forks) == forks) continue; // Another thread is starting it.
        try {
            current = new Library; // A parent's stays as it is, since its ids point to it.
        } catch (...) {
            started_at = UINT64_MAX;
            throw;
        }
    }
}

Library::Library()
{
    const ndi::Locked held{*this};
    cep::Settings& settings = ndi::roce::agent_of(stack.runtime()).settings;
    settings.as_linux = true;
    settings.min_rnr_timer = cep::RnrTimer{0}; // 655 ms. A program with few retries counts on it.
    stack.on_exit = [this] {
        for (Id& id : ids) id.close();
    };
}

ibv_context* Library::open_device()
{
    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices{ibv_get_device_list(nullptr),
                                                                       ibv_free_device_list};
    require_success(devices != nullptr);
    require(*devices != nullptr, "there is no device", ENODEV);
    ibv_context* const context = ibv_open_device(*devices);
    require_success(context != nullptr);
    return context;
}

ibv_pd* Library::default_domain() const
{
    ibv_pd* const domain = ibv_alloc_pd(verbs);
    if (domain != nullptr) return domain;
    const int error = errno;
    ibv_close_device(verbs);
    refuse(error, "cannot allocate the default protection domain");
}

} // namespace ndcm::compat::verbs::cm
