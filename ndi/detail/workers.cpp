#include <ndi/detail/workers.hpp>

#include <deque>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

namespace ndcm::ndi::detail {
namespace {

constexpr int most_threads = 16;

struct Workers {
    std::mutex mutex;
    std::deque<std::function<void()>> jobs;
    int threads = 0;

    void work()
    {
        std::unique_lock lock{mutex};
        while (!jobs.empty()) {
            auto job = std::move(jobs.front());
            jobs.pop_front();
            lock.unlock();
            job();
            job = nullptr;
            lock.lock();
        }
        --threads;
    }
};

} // namespace

void run_elsewhere(std::function<void()> job)
{
    // Shared, because a thread may still be at work when the process ends.
    static const auto workers = std::make_shared<Workers>();

    std::unique_lock lock{workers->mutex};
    workers->jobs.push_back(std::move(job));
    if (workers->threads == most_threads) return;
    ++workers->threads;
    lock.unlock();
    try {
        std::thread{&Workers::work, workers}.detach();
    } catch (const std::system_error&) {
        workers->work(); // With no thread to be had, blocking beats never finishing.
    }
}

} // namespace ndcm::ndi::detail
