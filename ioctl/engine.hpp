// The device's one lock, and its one thread.
#pragma once

#include <memory>
#include <mutex>

namespace boost::asio {
class any_io_executor;
} // namespace boost::asio

namespace ndcm::ioctl {

/// Guards every file, session, object and call. It is taken before ndi's lock, and is not needed
/// to post or to poll.
inline std::mutex device_mutex;

/// Runs ndi, so that peers are answered whatever the application is doing.
class Engine {
public:
    Engine();
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;

    /// Waits for the thread, which may want the device's lock: do not hold that.
    ~Engine();

    [[nodiscard]] boost::asio::any_io_executor executor() const;

private:
    struct Loop;
    std::unique_ptr<Loop> loop_;
};

} // namespace ndcm::ioctl
