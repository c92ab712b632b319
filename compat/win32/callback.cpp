// The pool of threads behind BindIoCompletionCallback: a port whose keys are the routines.
#include <compat/win32/file.hpp>
#include <compat/win32/no_destructor.hpp>
#include <compat/win32/port.hpp>

#include <bit>
#include <list>
#include <thread>
#include <utility>

using namespace ndcm::compat::win32;

namespace {

/// Keeps one thread idle while it may, so that a routine that blocks holds up no other.
class Pool final : public Port {
public:
    /// False if the pool has no thread, and can get none.
    bool prepare()
    {
        const std::lock_guard lock{mutex_};
        if (threads_->running.empty()) {
            // Only the child of a fork() finds packets here, and they are its parent's.
            for (Packet packet{}; take({&packet, 1}, at_once).count > 0;) {
            }
            grow();
        }
        return !threads_->running.empty();
    }

    void expect_packet() override { prepare(); }

    /// Waits for the routines that are running, and joins every thread.
    void stop()
    {
        std::unique_lock lock{mutex_};
        is_stopping_ = true;
        std::list<std::thread> running = std::move(threads_->running);
        std::thread retired = std::move(threads_->retired);
        lock.unlock();

        close();
        for (std::thread& thread : running) thread.join();
        if (retired.joinable()) retired.join();
    }

private:
    static constexpr std::size_t most_threads = 64;
    static constexpr DWORD linger_ms = 10'000;

    struct Threads {
        std::list<std::thread> running;
        std::thread retired; // The last to retire. Each joins the one before it.
        int idle = 0;
    };

    void grow()
    {
        if (is_stopping_ || threads_->running.size() == most_threads) return;
        try {
            std::list<std::thread> added(1);
            added.front() = std::thread{&Pool::work, this, added.begin()};
            threads_->running.splice(threads_->running.end(), added);
            ++threads_->idle;
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the others carry on.
        }
    }

    void work(std::list<std::thread>::iterator own)
    {
        const std::uint32_t forks = fork_count();
        for (DWORD patience = INFINITE;;) {
            Packet packet{};
            const bool taken = take({&packet, 1}, deadline_in(patience)).count > 0;

            std::unique_lock lock{mutex_};
            if (is_stopping_) return;
            if (taken) {
                if (--threads_->idle == 0) grow();
                lock.unlock();
                call(packet);
                if (forks != fork_count()) return; // The routine forked, and this is the child.
                lock.lock();
                ++threads_->idle;
            } else if (threads_->idle > 1) {
                return retire(lock, own);
            }
            patience = threads_->idle > 1 ? linger_ms : INFINITE;
        }
    }

    void retire(std::unique_lock<Mutex>& lock, std::list<std::thread>::iterator own)
    {
        --threads_->idle;
        std::thread earlier = std::exchange(threads_->retired, std::move(*own));
        threads_->running.erase(own);
        lock.unlock();
        if (earlier.joinable()) earlier.join();
    }

    /// Microsoft's page promises a Win32 error, but clients that run on Windows expect the status.
    static void call(const Packet& packet)
    {
        const auto routine = std::bit_cast<LPOVERLAPPED_COMPLETION_ROUTINE>(packet.lpCompletionKey);
        routine(static_cast<DWORD>(packet.Internal), packet.dwNumberOfBytesTransferred,
                packet.lpOverlapped);
    }

    Mutex mutex_;
    PerProcess<Threads> threads_;
    bool is_stopping_ = false;
};

struct ThePool {
    std::shared_ptr<Pool> pool = std::make_shared<Pool>();

    void unload() { std::exchange(pool, nullptr)->stop(); }
};

} // namespace

BOOL BindIoCompletionCallback(HANDLE file, LPOVERLAPPED_COMPLETION_ROUTINE routine, ULONG flags)
{
    const auto found = find_handle<File>(file);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    if (routine == nullptr || flags != 0) return fail(ERROR_INVALID_PARAMETER);

    const std::shared_ptr<Pool> pool = no_destructor<ThePool>().pool;
    if (!pool || !pool->prepare()) return fail(ERROR_NOT_ENOUGH_MEMORY);
    return found->attach(pool, reinterpret_cast<ULONG_PTR>(routine))
               ? TRUE
               : fail(ERROR_INVALID_PARAMETER);
}
