// Events and semaphores.
#include <compat/win32/error.hpp>
#include <compat/win32/signal.hpp>

#include <windows.h>

using namespace ndcm::compat::win32;

namespace {

struct Semaphore final : Waitable {
    Semaphore(LONG initial, LONG most) : Waitable{Signal::Reset::automatic, initial}, maximum{most}
    {}
    const LONG maximum;
};

BOOL set_event(HANDLE handle, LONG count)
{
    const auto event = find_handle<Event>(handle);
    if (!event) return fail(ERROR_INVALID_HANDLE);
    Dispatcher dispatcher;
    event->signal()->set(dispatcher, count);
    return TRUE;
}

} // namespace

HANDLE CreateEventA(LPSECURITY_ATTRIBUTES, BOOL manual_reset, BOOL signalled, LPCSTR name)
{
    if (name != nullptr) return fail<HANDLE>(ERROR_NOT_SUPPORTED);
    SetLastError(ERROR_SUCCESS); // Callers look for ERROR_ALREADY_EXISTS after a success.
    return add_handle(std::make_shared<Event>(reset_kind(manual_reset), signalled ? 1 : 0));
}

HANDLE CreateEventW(LPSECURITY_ATTRIBUTES, BOOL manual_reset, BOOL signalled, LPCWSTR name)
{
    return CreateEventA(nullptr, manual_reset, signalled, name ? "" : nullptr);
}

BOOL SetEvent(HANDLE event)
{
    return set_event(event, 1);
}

BOOL ResetEvent(HANDLE event)
{
    return set_event(event, 0);
}

HANDLE CreateSemaphoreA(LPSECURITY_ATTRIBUTES, LONG initial, LONG maximum, LPCSTR name)
{
    if (name != nullptr) return fail<HANDLE>(ERROR_NOT_SUPPORTED);
    if (maximum < 1 || initial < 0 || initial > maximum)
        return fail<HANDLE>(ERROR_INVALID_PARAMETER);
    SetLastError(ERROR_SUCCESS);
    return add_handle(std::make_shared<Semaphore>(initial, maximum));
}

HANDLE CreateSemaphoreW(LPSECURITY_ATTRIBUTES, LONG initial, LONG maximum, LPCWSTR name)
{
    return CreateSemaphoreA(nullptr, initial, maximum, name ? "" : nullptr);
}

BOOL ReleaseSemaphore(HANDLE semaphore, LONG count, LPLONG previous)
{
    const auto found = find_handle<Semaphore>(semaphore);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    if (count < 1) return fail(ERROR_INVALID_PARAMETER);

    Dispatcher dispatcher;
    const LONG before = found->signal()->count(dispatcher);
    if (count > found->maximum - before) return fail(ERROR_TOO_MANY_POSTS);
    if (previous != nullptr) *previous = before;
    found->signal()->set(dispatcher, before + count);
    return TRUE;
}
