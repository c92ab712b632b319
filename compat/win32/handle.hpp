// The table of handles. Every function is safe from any thread.
#pragma once

#include <basetsd.h>

#include <memory>

namespace ndcm::compat::win32 {

class Signal;

/// What a HANDLE refers to.
class Object {
public:
    Object() = default;
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    virtual ~Object() = default;

    /// CloseHandle calls this once, with no lock held, after the handle has left the table.
    /// Other threads may still be using the object.
    virtual void close() {}

    /// What a wait on the handle waits for; null if it cannot be waited for.
    virtual Signal* signal() { return nullptr; }
};

/// Gives the object a handle: a multiple of 4 that fits 31 bits, and is not soon used again.
HANDLE add_handle(std::shared_ptr<Object> object);

/// Null if the handle is not open. Its two low bits are ignored.
std::shared_ptr<Object> find_object(HANDLE handle);

/// Null also if the object is no T.
template <class T>
std::shared_ptr<T> find_handle(HANDLE handle)
{
    return std::dynamic_pointer_cast<T>(find_object(handle));
}

} // namespace ndcm::compat::win32
