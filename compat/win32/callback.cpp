// The pool of threads behind BindIoCompletionCallback: a port whose keys are the routines.
#include <compat/win32/file.hpp>
#include <compat/win32/immortal.hpp>
#include <compat/win32/port.hpp>

#include <bit>

using namespace ndcm::compat::win32;

namespace {

/// Keeps one thread idle while it may, so that a routine that blocks holds up no other.
class Pool {
public:
    [[nodiscard]] const std::shared_ptr<Port>& port() const { return port_; }

    /// False if the pool has no thread, and can get none.
    bool prepare()
    {
        const std::lock_guard lock{mutex_};
        if (threads_ == 0) grow();
        return threads_ > 0;
    }

private:
    static constexpr int most_threads = 64;
    static constexpr DWORD linger_ms = 10'000;

    void grow()
    {
        const auto work = [](void* pool) { return static_cast<Pool*>(pool)->work(); };
        if (HANDLE thread = CreateThread(nullptr, 0, work, this, 0, nullptr)) {
            CloseHandle(thread);
            ++threads_;
            ++idle_;
        }
    }

    DWORD work()
    {
        for (DWORD patience = INFINITE;;) {
            Port::Packet packet{};
            const bool taken = port_->take({&packet, 1}, deadline_in(patience)).count > 0;

            std::unique_lock lock{mutex_};
            if (taken) {
                if (--idle_ == 0 && threads_ < most_threads) grow();
                lock.unlock();
                call(packet);
                lock.lock();
                ++idle_;
            } else if (idle_ > 1) {
                --idle_;
                --threads_;
                return 0;
            }
            patience = idle_ > 1 ? linger_ms : INFINITE;
        }
    }

    static void call(const Port::Packet& packet)
    {
        const auto status = static_cast<NTSTATUS>(packet.Internal);
        const auto routine = std::bit_cast<LPOVERLAPPED_COMPLETION_ROUTINE>(packet.lpCompletionKey);
        routine(NT_SUCCESS(status) ? ERROR_SUCCESS : error_of(status),
                packet.dwNumberOfBytesTransferred, packet.lpOverlapped);
    }

    std::shared_ptr<Port> port_ = std::make_shared<Port>();
    std::mutex mutex_;
    int threads_ = 0;
    int idle_ = 0;
};

} // namespace

BOOL BindIoCompletionCallback(HANDLE file, LPOVERLAPPED_COMPLETION_ROUTINE routine, ULONG flags)
{
    const auto found = find_handle<File>(file);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    if (routine == nullptr || flags != 0) return fail(ERROR_INVALID_PARAMETER);

    auto& pool = immortal<Pool>();
    if (!pool.prepare()) return fail(ERROR_NOT_ENOUGH_MEMORY);
    return found->attach(pool.port(), reinterpret_cast<ULONG_PTR>(routine))
               ? TRUE
               : fail(ERROR_INVALID_PARAMETER);
}
