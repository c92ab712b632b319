#pragma once

#include <cep/address.hpp>
#include <ioctl/call.hpp>
#include <ioctl/owner_lock.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <atomic>
#include <set>
#include <thread>

namespace ndcm::ioctl {

/// The device's thread. It runs ndi, so that peers are answered whatever the application is doing.
class Engine : public AutoUnlink {
public:
    Engine();

    /// Takes device_mutex and waits for the thread: do not hold that.
    ~Engine();

    [[nodiscard]] auto executor() const { return work_.get_executor(); }

    /// Whether it came through fork(), and so has no thread and shares its sockets. Needs no lock.
    [[nodiscard]] bool is_inherited() const { return is_inherited_; }

    /// Counts listeners on roce, which are all that a child could go on using.
    void add_listener() { ++listeners_; }
    void remove_listener() { --listeners_; }

    /// Those of its connectors. See SourcePort.
    [[nodiscard]] std::multiset<cep::Address>& source_ports() { return source_ports_; }

    /// Whether an inherited engine has such a listener, and no other process runs it any more. It
    /// may wait, as OwnerLock::take_over() does.
    [[nodiscard]] bool may_restart() { return listeners_ != 0 && owner_lock_.take_over(); }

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
    void start_thread();
    void run();

    boost::asio::io_context context_{1};
    boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{
        context_.get_executor()};
    std::thread thread_;
    bool is_ending_ = false;
    std::atomic<bool> is_inherited_ = false;
    std::size_t listeners_ = 0;
    std::multiset<cep::Address> source_ports_;
    OwnerLock owner_lock_;
};

} // namespace ndcm::ioctl
