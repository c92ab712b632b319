// What fork() and dlclose() do to the device. docs/processes.md says what a program sees.
#include <ioctl/process.hpp>

#include <ioctl/files.hpp>
#include <ioctl/session.hpp>

#include <utility>

namespace ndcm::ioctl {
namespace {

thread_local bool is_forking = false;

void after_fork(void (*settle)())
{
    if (!std::exchange(is_forking, false)) return;
    const Uncancellable uncancellable;
    settle();
    memory_mutex.unlock();
    device_mutex.unlock();
}

/// It runs no callback and starts no thread, since the child may only be going to exec.
void become_child()
{
    Engine::inherit_all();
    inherit_files();
    skip_parents_handles();
}

/// After ndi's priority, so that fork() takes our locks before ndi's.
[[gnu::constructor(102)]] void on_load()
{
    watch_forks();
}

/// The priority puts this after the destructors of statics, which may close files.
[[gnu::destructor(102)]] void on_unload()
{
    free_idle_device();
}

} // namespace

void watch_forks()
{
    static constinit bool is_watching = false;
    if (std::exchange(is_watching, true)) return;
    pthread_atfork(
        ndcm_prepare_fork, [] { after_fork(Engine::resume_all); },
        [] { after_fork(become_child); });
}

} // namespace ndcm::ioctl

void ndcm_prepare_fork()
{
    using namespace ndcm::ioctl;
    // A callback has the lock already, and its child may only exec or _exit.
    if (File::in_callback() || std::exchange(is_forking, true)) return;
    const Uncancellable uncancellable;
    File::Lock lock{device_mutex};
    Engine::pause_all(lock);
    memory_mutex.lock();
    static_cast<void>(lock.release());
}
