// What a provider's DLL exports.
#pragma once

#include <ndspi.h>

namespace ndcm::compat::nd {

/// As DllGetClassObject() and DllCanUnloadNow(), which a program may define for itself.
HRESULT get_class_object(REFCLSID class_id, REFIID iid, VOID** out);
HRESULT can_unload_now();

} // namespace ndcm::compat::nd
