#include <compat/win32/error.hpp>
#include <compat/win32/signal.hpp>

#include <windows.h>

#include <algorithm>

using namespace ndcm::compat::win32;

DWORD WaitForMultipleObjects(DWORD count, const HANDLE* handles, BOOL all, DWORD milliseconds)
{
    if (count == 0 || count > MAXIMUM_WAIT_OBJECTS || handles == nullptr)
        return fail(ERROR_INVALID_PARAMETER, WAIT_FAILED);

    boost::container::small_vector<std::shared_ptr<Object>, 4> objects;
    boost::container::small_vector<Signal*, 4> signals;
    for (HANDLE handle : std::span{handles, count}) {
        const auto& object = objects.emplace_back(find_object(handle));
        Signal* signal = object ? object->signal() : nullptr;
        if (signal == nullptr) return fail(ERROR_INVALID_HANDLE, WAIT_FAILED);
        if (all && std::ranges::count(signals, signal) != 0)
            return fail(ERROR_INVALID_PARAMETER, WAIT_FAILED);
        signals.push_back(signal);
    }
    return Signal::wait({signals.data(), count}, all, deadline_in(milliseconds))
        .value_or(WAIT_TIMEOUT);
}

DWORD WaitForSingleObject(HANDLE handle, DWORD milliseconds)
{
    return WaitForMultipleObjects(1, &handle, FALSE, milliseconds);
}

DWORD WaitForSingleObjectEx(HANDLE handle, DWORD milliseconds, BOOL)
{
    return WaitForSingleObject(handle, milliseconds);
}

DWORD WaitForMultipleObjectsEx(DWORD count, const HANDLE* handles, BOOL all, DWORD milliseconds,
                               BOOL)
{
    return WaitForMultipleObjects(count, handles, all, milliseconds);
}
