// The background threads.
#include <ndi/os/system.hpp>

#include <ndi/os/mutex.hpp>

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <list>
#include <thread>
#include <utility>

namespace ndcm::ndi::os {
namespace {

class Workers {
public:
    explicit Workers(const Workers* parents) : parents_{parents} {}

    /// If this throws, `job` is untouched.
    void add(std::function<void()>&& job)
    {
        std::list<std::thread> added(1);
        std::unique_lock lock{mutex_};
        jobs_.push_back(std::move(job));
        if (running_.size() == most_threads) return;
        try {
            added.front() = std::thread{&Workers::run_thread, this, added.begin()};
            running_.splice(running_.end(), added);
        } catch (const std::exception&) {
            run_jobs(lock);
        }
    }

    /// Waits for every job, and joins every thread.
    void join_all()
    {
        std::unique_lock lock{mutex_};
        none_running_.wait(lock, [&] { return running_.empty(); });
        join_ended(lock);
    }

    /// Joins the threads that have no job. The others end with the process.
    void join_idle()
    {
        std::unique_lock lock{mutex_};
        join_ended(lock);
    }

private:
    static constexpr std::size_t most_threads = 16;

    void run_jobs(std::unique_lock<std::mutex>& lock)
    {
        while (!jobs_.empty()) {
            auto job = std::move(jobs_.front());
            jobs_.pop_front();
            lock.unlock();
            job();
            job = nullptr;
            lock.lock();
        }
    }

    void run_thread(std::list<std::thread>::iterator own)
    {
        std::unique_lock lock{mutex_};
        run_jobs(lock);
        std::thread successor = std::move(*own);
        running_.erase(own);
        none_running_.notify_all();
        join_ended(lock, std::move(successor));
    }

    /// Releases the lock.
    void join_ended(std::unique_lock<std::mutex>& lock, std::thread successor = {})
    {
        std::thread ended = std::exchange(ended_, std::move(successor));
        lock.unlock();
        if (ended.joinable()) ended.join();
    }

    std::mutex mutex_;
    std::condition_variable none_running_;
    std::deque<std::function<void()>> jobs_;
    std::list<std::thread> running_;
    std::thread ended_;                       // The last to end. Each joins the one before it.
    [[maybe_unused]] const Workers* parents_; // So that a leak checker can still reach them.
};

// These need no lock and no guard, which a fork() could leave held. The Workers are not destroyed
// by exit(), when a thread may still be at work.
constinit std::atomic<Workers*> own_workers = nullptr;
constinit const Workers* inherited_workers = nullptr;
constinit std::atomic<bool> is_exiting = false;
constinit std::atomic<bool> is_unloading = false;

Workers& workers()
{
    Workers* existing = own_workers;
    if (existing != nullptr) return *existing;

    auto made = std::make_unique<Workers>(inherited_workers);
    if (!own_workers.compare_exchange_strong(existing, made.get())) return *existing;
    std::atexit([] { is_exiting = true; });
    return *made.release();
}

/// A child has none of the threads, and its copies of their jobs belong to the parent.
[[gnu::constructor(101)]] void forget_workers_in_children()
{
    // This registers ndi's other handlers, ahead of those of the layers above.
    watch_forks();
    pthread_atfork(nullptr, nullptr, [] {
        if (const Workers* parents = own_workers.exchange(nullptr)) inherited_workers = parents;
    });
}

/// exit() runs this after the atexit() functions, and dlclose() before them.
[[gnu::destructor]] void tell_unloading_from_exit()
{
    is_unloading = !is_exiting;
}

/// The priority puts this after the destructors of statics, which may still add jobs.
[[gnu::destructor(101)]] void join_workers()
{
    Workers* const last = own_workers;
    if (last == nullptr) return;
    if (!is_unloading) return last->join_idle();
    last->join_all();
    std::unique_ptr<Workers>{own_workers.exchange(nullptr)}.reset();
}

} // namespace

void add_job(std::function<void()> job)
try {
    workers().add(std::move(job));
} catch (const std::bad_alloc&) {
    job(); // NOLINT(bugprone-use-after-move)
}

void stay_loaded() noexcept
{
    Dl_info library{};
    if (is_unloading || dladdr(&own_workers, &library) == 0) return;
    // This fails for the program itself, which is never unloaded.
    if (dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
}

} // namespace ndcm::ndi::os
