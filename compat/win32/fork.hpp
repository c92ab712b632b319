// What lets the child of a fork() go on, whatever the parent's other threads were doing.
#pragma once

#include <boost/intrusive/list_hook.hpp>

#include <cstdint>
#include <memory>
#include <mutex>

namespace ndcm::compat::win32 {

/// Which side of the device's lock a lock lies on.
enum class Layer : std::uint8_t {
    provider, ///< It may be held across a call of the device.
    win32,    ///< It may be taken in the device's callback.
};

/// No fork() happens between these two. Any number of threads may be there, and may nest them.
void delay_forks(Layer layer);
void allow_forks(Layer layer);

/// A mutex that no thread holds during a fork(). So the child finds it free, and what it guards
/// whole. Do not block under it.
template <Layer layer>
class ForkSafeMutex {
public:
    void lock()
    {
        delay_forks(layer);
        mutex_.lock();
    }

    void unlock()
    {
        mutex_.unlock();
        allow_forks(layer);
    }

private:
    std::mutex mutex_;
};

using ProviderMutex = ForkSafeMutex<Layer::provider>;
using Mutex = ForkSafeMutex<Layer::win32>;

/// A fork-safe mutex for posts and polls. Unlike a ForkSafeMutex, locking it touches nothing that
/// the process shares: fork() finds and locks each one. Hold at most a newer and then an older one.
class QueueMutex : public std::mutex, public boost::intrusive::list_base_hook<> {
public:
    QueueMutex();
    ~QueueMutex();
};

/// Goes up in the child of each fork(), and never in the parent.
[[nodiscard]] std::uint32_t fork_count();

/// A T that refers to threads, and so starts afresh in the child of a fork(): by its clear() if it
/// has one, or else by overwriting it, since threads cannot be joined there. It has no lock.
template <class T>
class PerProcess {
public:
    PerProcess() = default;
    PerProcess(const PerProcess&) = delete;
    PerProcess& operator=(const PerProcess&) = delete;
    ~PerProcess() { renew(); }

    T& operator*()
    {
        renew();
        return value_;
    }

    T* operator->() { return &**this; }

private:
    void renew()
    {
        if (forks_ == fork_count()) return;
        forks_ = fork_count();
        if constexpr (requires { value_.clear(); }) {
            value_.clear();
        } else {
            std::construct_at(&value_);
        }
    }

    T value_{};
    std::uint32_t forks_ = fork_count();
};

/// Registers the pthread_atfork() handlers. A program and its library may each have a copy of this
/// layer and share one by interposition, so it works once.
void watch_forks();

} // namespace ndcm::compat::win32
