// Nothing else may be in this file: a program with exports of its own by these names does not link
// it.
#include <compat/nd/class_object.hpp>

HRESULT DllGetClassObject(REFCLSID class_id, REFIID iid, VOID** out)
{
    return ndcm::compat::nd::get_class_object(class_id, iid, out);
}

HRESULT DllCanUnloadNow()
{
    return ndcm::compat::nd::can_unload_now();
}
