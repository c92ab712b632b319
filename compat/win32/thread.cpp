#include <compat/win32/error.hpp>
#include <compat/win32/signal.hpp>

#include <process.h>
#include <windows.h>

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <utility>

using namespace ndcm::compat::win32;

namespace {

DWORD new_thread_id()
{
    static std::atomic<DWORD> latest = 0;
    return ++latest;
}

class Thread;
thread_local DWORD own_id = 0;
thread_local Thread* own_thread = nullptr;

DWORD_PTR swap_affinity(pthread_t thread, DWORD_PTR mask)
{
    cpu_set_t before{};
    cpu_set_t after{};
    pthread_getaffinity_np(thread, sizeof before, &before);
    DWORD_PTR previous = 0;
    for (std::size_t cpu = 0; cpu < sizeof mask * CHAR_BIT; ++cpu) {
        if (CPU_ISSET(cpu, &before)) previous |= DWORD_PTR{1} << cpu;
        if ((mask >> cpu & 1) != 0) CPU_SET(cpu, &after);
    }
    if (pthread_setaffinity_np(thread, sizeof after, &after) != 0)
        return fail<DWORD_PTR>(ERROR_INVALID_PARAMETER);
    return previous;
}

/// Its signal is set when the thread ends.
class Thread final : public Waitable, public std::enable_shared_from_this<Thread> {
public:
    Thread(std::function<DWORD()> routine, bool suspended)
        : Waitable{Signal::Reset::manual},
          routine_{std::move(routine)},
          may_run_{Signal::Reset::manual, suspended ? 0 : 1}
    {}

    /// False if the system has no thread to give.
    bool start(std::size_t stack_size)
    {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
        std::size_t usual = 0;
        pthread_attr_getstacksize(&attributes, &usual);
        pthread_attr_setstacksize(&attributes, std::max(usual, stack_size));

        self_ = shared_from_this();
        const bool started = pthread_create(&native_, &attributes, run, this) == 0;
        if (!started) self_.reset();
        pthread_attr_destroy(&attributes);
        return started;
    }

    /// Returns whether it was suspended.
    bool resume()
    {
        Dispatcher dispatcher;
        const bool suspended = may_run_.count(dispatcher) == 0;
        may_run_.set(dispatcher);
        return suspended;
    }

    DWORD_PTR set_affinity(DWORD_PTR mask)
    {
        // The lock keeps the thread from ending, which would make its pthread_t dangle.
        const Dispatcher dispatcher;
        if (signal()->count(dispatcher) > 0) return fail<DWORD_PTR>(ERROR_ACCESS_DENIED);
        return swap_affinity(native_, mask);
    }

    DWORD exit_code()
    {
        const Dispatcher dispatcher;
        return signal()->count(dispatcher) > 0 ? exit_code_ : STILL_ACTIVE;
    }

    /// For the thread itself.
    void set_exit_code(DWORD code) { exit_code_ = code; }

    [[nodiscard]] DWORD id() const { return id_; }

private:
    /// The first thread_local to be made, so the client's are destroyed before the thread's handle
    /// is signalled.
    struct Ending {
        std::shared_ptr<Thread> thread;

        ~Ending()
        {
            Dispatcher dispatcher;
            thread->signal()->set(dispatcher);
        }
    };

    static void* run(void* argument)
    {
        Thread& thread = *static_cast<Thread*>(argument);
        thread_local const Ending ending{std::move(thread.self_)};
        own_thread = &thread;
        own_id = thread.id_;

        Signal* const may_run = &thread.may_run_;
        Signal::wait({&may_run, 1}, true, Deadline::max());
        thread.exit_code_ = thread.routine_();
        return nullptr;
    }

    const DWORD id_ = new_thread_id();
    std::function<DWORD()> routine_;
    Signal may_run_;
    std::shared_ptr<Thread> self_; ///< Until the new thread takes it.
    pthread_t native_{};
    DWORD exit_code_ = 0;
};

HANDLE launch(std::function<DWORD()> routine, std::size_t stack_size, DWORD flags, DWORD* id)
{
    const auto thread =
        std::make_shared<Thread>(std::move(routine), (flags & CREATE_SUSPENDED) != 0);
    if (id != nullptr) *id = thread->id();
    return thread->start(stack_size) ? add_handle(thread) : fail<HANDLE>(ERROR_NOT_ENOUGH_MEMORY);
}

struct Closer {
    void operator()(HANDLE handle) const { CloseHandle(handle); }
};

} // namespace

HANDLE CreateThread(LPSECURITY_ATTRIBUTES, SIZE_T stack_size, LPTHREAD_START_ROUTINE routine,
                    LPVOID argument, DWORD flags, LPDWORD id)
{
    if (routine == nullptr) return fail<HANDLE>(ERROR_INVALID_PARAMETER);
    return launch([=] { return routine(argument); }, stack_size, flags, id);
}

DWORD ResumeThread(HANDLE thread)
{
    const auto found = find_handle<Thread>(thread);
    if (!found) return fail(ERROR_INVALID_HANDLE, MAXDWORD);
    return found->resume() ? 1 : 0;
}

void ExitThread(DWORD code)
{
    if (own_thread != nullptr) own_thread->set_exit_code(code);
    pthread_exit(nullptr);
}

BOOL GetExitCodeThread(HANDLE thread, LPDWORD code)
{
    const auto found = find_handle<Thread>(thread);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    if (code == nullptr) return fail(ERROR_INVALID_PARAMETER);
    *code = found->exit_code();
    return TRUE;
}

HANDLE GetCurrentThread()
{
    return reinterpret_cast<HANDLE>(LONG_PTR{-2}); // NOLINT(*-no-int-to-ptr)
}

DWORD GetCurrentThreadId()
{
    while (own_id == 0) own_id = new_thread_id();
    return own_id;
}

DWORD_PTR SetThreadAffinityMask(HANDLE thread, DWORD_PTR mask)
{
    if (thread == GetCurrentThread()) return swap_affinity(pthread_self(), mask);
    const auto found = find_handle<Thread>(thread);
    return found ? found->set_affinity(mask) : fail<DWORD_PTR>(ERROR_INVALID_HANDLE);
}

uintptr_t _beginthreadex(void*, unsigned stack_size, unsigned (*routine)(void*), void* argument,
                         unsigned flags, unsigned* id)
{
    HANDLE thread = CreateThread(nullptr, stack_size, routine, argument, flags, id);
    if (thread == nullptr) errno = routine ? EAGAIN : EINVAL;
    return reinterpret_cast<uintptr_t>(thread);
}

void _endthreadex(unsigned code)
{
    ExitThread(code);
}

uintptr_t _beginthread(void (*routine)(void*), unsigned stack_size, void* argument)
{
    const auto handle = std::make_shared<HANDLE>();
    const auto run = [=] {
        const std::unique_ptr<void, Closer> own{*handle};
        routine(argument);
        return DWORD{0};
    };
    if (routine != nullptr) *handle = launch(run, stack_size, CREATE_SUSPENDED, nullptr);
    if (*handle == nullptr) {
        errno = routine ? EAGAIN : EINVAL;
        return UINTPTR_MAX;
    }
    ResumeThread(*handle);
    return reinterpret_cast<uintptr_t>(*handle);
}

void _endthread()
{
    ExitThread(0);
}
