// The device's locks, and its thread.
#pragma once

#include <ioctl/owner_lock.hpp>

#include <atomic>
#include <memory>
#include <mutex>

namespace boost::asio {
class any_io_executor;
} // namespace boost::asio

namespace ndcm::ioctl {

/// Guards every file, session, object and call. It is taken before ndi's lock, and is not needed
/// to post or to poll.
inline std::mutex device_mutex;

/// Guards regions and windows, which posting uses. It comes between the device's lock and ndi's.
inline std::mutex memory_mutex;

/// Runs ndi, so that peers are answered whatever the application is doing. Unless a member says
/// otherwise, it needs the device's lock.
class Engine {
public:
    Engine();
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;

    /// Takes the device's lock and waits for the thread: do not hold that.
    ~Engine();

    [[nodiscard]] boost::asio::any_io_executor executor() const;

    /// Whether it came through fork(), and so has no thread and shares its sockets. Needs no lock.
    [[nodiscard]] bool is_inherited() const { return is_inherited_; }

    /// Counts listeners on roce, which are all that a child could go on using.
    void add_listener() { ++listeners_; }
    void remove_listener() { --listeners_; }

    /// Whether an inherited engine has such a listener, and no other process runs it any more. It
    /// may wait, as OwnerLock::take_over() does.
    [[nodiscard]] bool may_restart();

    /// Makes an inherited engine this process's own. may_restart() must have allowed that.
    void restart();

    /// @name fork()
    /// Asio's state can be copied only while no thread runs it. pause_all() waits for that, and
    /// releases `lock` meanwhile. The parent then calls resume_all(), and the child inherit_all().
    /// @{
    static void pause_all(std::unique_lock<std::mutex>& lock);
    static void resume_all();
    static void inherit_all();
    /// @}

private:
    struct Loop;
    struct Loops;

    static Loops& loops();
    void start_thread();
    void run();

    std::unique_ptr<Loop> loop_;
    std::atomic<bool> is_inherited_ = false;
    std::size_t listeners_ = 0;
    OwnerLock owner_lock_;
};

} // namespace ndcm::ioctl
