// Running a part of a test in the child of a fork(), where Catch2 cannot report.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <source_location>
#include <stdexcept>
#include <string>

namespace ndcm::tests {

/// A child's REQUIRE.
inline void expect(bool holds, std::source_location where = std::source_location::current())
{
    if (!holds) throw std::runtime_error{"failed at line " + std::to_string(where.line())};
}

/// A child that runs `body` and then calls exit(). A signal ends it after 20 s.
class Forked {
public:
    explicit Forked(const std::function<void(const Forked&)>& body)
    {
        expect(pipe(pipe_.data()) == 0);
        std::fflush(nullptr);
        pid_ = fork();
        expect(pid_ >= 0);
        if (pid_ != 0) {
            close(pipe_[1]);
            return;
        }
        // Catch2's handlers would report the child's crash as the test's.
        for (const int number : {SIGSEGV, SIGABRT, SIGTERM}) std::signal(number, SIG_DFL);
        alarm(20);
        try {
            body(*this);
            write_text("ok");
        } catch (const std::exception& error) {
            write_text(error.what());
        }
        std::exit(0); // NOLINT(concurrency-mt-unsafe): that is under test.
    }

    Forked(const Forked&) = delete;
    Forked& operator=(const Forked&) = delete;
    ~Forked() { close(pipe_[0]); }

    /// In the child: becomes a daemon, whose verdict still counts.
    static void become_daemon()
    {
        expect(daemon(1, 1) == 0);
        alarm(20);
    }

    /// In the child: gives the parent a port.
    void send(std::uint16_t port) const { expect(write(pipe_[1], &port, 2) == 2); }

    [[nodiscard]] std::uint16_t receive() const
    {
        std::uint16_t port = 0;
        expect(read(pipe_[0], &port, 2) == 2);
        return port;
    }

    /// Waits for the child and its own children. "ok", or what went wrong.
    [[nodiscard]] std::string verdict() const
    {
        std::string text;
        for (char next = 0; read(pipe_[0], &next, 1) == 1;) text += next;
        int status = 0;
        waitpid(pid_, &status, 0);
        return status == 0 ? text : text + ", with wait status " + std::to_string(status);
    }

private:
    void write_text(std::string_view text) const
    {
        if (write(pipe_[1], text.data(), text.size()) < 0) _exit(1);
    }

    std::array<int, 2> pipe_{};
    pid_t pid_ = 0;
};

/// The verdict of a child that runs `body`.
inline std::string in_child(const std::function<void()>& body)
{
    return Forked{[&](const Forked&) { body(); }}.verdict();
}

} // namespace ndcm::tests
