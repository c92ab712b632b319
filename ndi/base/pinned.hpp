// Objects that others point to, the lists that hold them without allocating, and their locks.
#pragma once

#include <boost/intrusive/list.hpp>

#include <mutex>

namespace ndcm::ndi::inline base {

/// A base for objects that others point to, and that therefore never move.
class Pinned {
public:
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;

protected:
    Pinned() = default;
    ~Pinned() = default;
};

using AutoUnlink = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;

/// An object leaves its list by unlink(), or by being destroyed. One that is in several lists at
/// once has a hook for each, told apart by `Tag`.
template <class Tag>
using TaggedHook = boost::intrusive::list_base_hook<AutoUnlink, boost::intrusive::tag<Tag>>;
using ListHook = TaggedHook<void>;

template <class T, class Tag = void>
using List = boost::intrusive::list<T, boost::intrusive::base_hook<TaggedHook<Tag>>,
                                    boost::intrusive::constant_time_size<false>>;

/// A lock of any kind, for code that is not told which.
class Lockable : Pinned {
public:
    virtual void lock() = 0;
    virtual void unlock() = 0;

protected:
    Lockable() = default;
    ~Lockable() = default;
};

/// Holds an object's lock, and points to the object.
template <class T>
class Locked {
public:
    explicit Locked(T& object) : object_{object}, held_{object} {}

    T* operator->() const { return &object_; }

private:
    T& object_;
    std::lock_guard<T> held_;
};

/// For one call under an object's lock: `locked(qp)->stop()`.
template <class T>
Locked<T> locked(T& object)
{
    return Locked<T>{object};
}

/// The process's one T. It is never destroyed, since a context may outlive static objects. It is
/// not on the heap, since a library that is unloaded must leave nothing behind.
template <class T>
T& no_destructor()
{
    alignas(T) static std::byte storage[sizeof(T)];
    static T& object = *new (storage) T;
    return object;
}

} // namespace ndcm::ndi::inline base
