#pragma once

#include <ntstatus.h>
#include <winerror.h>

namespace ndcm::compat::win32 {

/// The Win32 error that Windows makes of a status; ERROR_MR_MID_NOT_FOUND if it has none.
DWORD error_of(NTSTATUS status);

/// Sets the thread's last error, and returns what the failing call should.
template <class Result = BOOL>
Result fail(DWORD error, Result result = {})
{
    SetLastError(error);
    return result;
}

/// A status as a Win32 call reports it: TRUE, or FALSE and the last error. STATUS_PENDING is FALSE.
BOOL report(NTSTATUS status);

} // namespace ndcm::compat::win32
