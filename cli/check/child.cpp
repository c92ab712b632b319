#include <cli/check/child.hpp>

#include <cli/output.hpp>
#include <cli/shortage.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include <utility>

namespace ndcm::cli::check {
namespace {

using Clock = std::chrono::steady_clock;

/// How often the deadline and the signals are looked at.
constexpr int poll_ms = 50;
/// A process that is blocked in the kernel may outlive SIGKILL, and is then left to init.
constexpr std::chrono::seconds time_to_die{3};

volatile std::sig_atomic_t signalled = 0;

class Child {
public:
    /// Starts the jobs from `first` to before `end`.
    Child(const Job& job, std::size_t first, std::size_t end)
    {
        constexpr std::string_view action = "start a process for the checks";
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0) throw ndi::Error{cannot(action, errno)};
        const pid_t parent = getpid();
        process_ = fork();
        if (process_ == 0) serve(job, first, end, parent, ends[1]);

        const int error = errno;
        close(ends[1]);
        pipe_ = ends[0];
        if (process_ > 0) return;
        close(pipe_);
        throw ndi::Error{cannot(action, error)};
    }

    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    ~Child()
    {
        stop();
        close(pipe_);
    }

    /// The answer of the next job. If that has no line, there are no more.
    Answer next(std::optional<cep::Duration> deadline)
    {
        const auto start = Clock::now();
        const auto without_line = [&](std::string cause) {
            return Answer{std::nullopt, std::move(cause), Clock::now() - start};
        };
        while (unread_.find('\n') == std::string::npos) {
            if (is_interrupted()) return without_line("interrupted");
            if (pollfd input{.fd = pipe_, .events = POLLIN}; poll(&input, 1, poll_ms) > 0) {
                if (!read_more()) return without_line(describe_exit(stop()));
            } else if (deadline && Clock::now() - start > *deadline) {
                return without_line(
                    fmt::format("hung: it had not ended after {:g} s, so its process was killed",
                                std::chrono::duration<double>{*deadline}.count()));
            }
        }
        std::string line = unread_.substr(0, unread_.find('\n'));
        unread_.erase(0, line.size() + 1);
        return {std::move(line), {}, Clock::now() - start};
    }

private:
    /// An exception must not unwind into the parent's code.
    [[noreturn]] static void serve(const Job& job, std::size_t first, std::size_t end, pid_t parent,
                                   int pipe) noexcept
    {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        std::signal(SIGINT, SIG_IGN); // The parent acts on Ctrl-C.
        std::signal(SIGTERM, SIG_DFL);
        for (std::size_t index = first; index < end && getppid() == parent; ++index) {
            if (dprintf(pipe, "%s\n", job(index).c_str()) < 0) _exit(EXIT_FAILURE);
        }
        _exit(EXIT_SUCCESS);
    }

    static std::string describe_exit(std::optional<int> status)
    {
        if (!status) return "crashed: its process has stopped answering, and does not end";
        if (WIFEXITED(*status))
            return fmt::format("crashed: its process exited with {}", WEXITSTATUS(*status));
        return fmt::format("crashed: its process got signal {} ({})", WTERMSIG(*status),
                           strsignal(WTERMSIG(*status)));
    }

    /// False at the end of the pipe.
    bool read_more()
    {
        std::array<char, 4096> text{};
        const ssize_t count = read(pipe_, text.data(), text.size());
        if (count > 0) unread_.append(text.data(), static_cast<std::size_t>(count));
        return count > 0;
    }

    /// Kills it, and gives its wait status.
    std::optional<int> stop()
    {
        const pid_t process = std::exchange(process_, -1);
        if (process < 0) return {};
        kill(process, SIGKILL);
        for (const auto limit = Clock::now() + time_to_die; Clock::now() < limit;) {
            if (int status = 0; waitpid(process, &status, WNOHANG) == process) return status;
            std::this_thread::sleep_for(std::chrono::milliseconds{1});
        }
        return {};
    }

    pid_t process_ = -1;
    int pipe_ = -1;
    std::string unread_;
};

} // namespace

void run_in_child(std::size_t count, std::optional<cep::Duration> deadline, const Job& job,
                  const std::function<void(std::size_t index, const Answer&)>& take)
{
    std::signal(SIGCHLD, SIG_DFL); // If it is inherited as ignored, there is no status to wait for.
    std::optional<Child> child;
    for (std::size_t index = 0; index < count && !is_interrupted(); ++index) {
        if (!child) child.emplace(job, index, count);
        const Answer answer = child->next(deadline);
        if (!answer.line) child.reset();
        if (!is_interrupted()) take(index, answer);
    }
}

void catch_interrupts()
{
    struct sigaction action{};
    action.sa_handler = [](int) { signalled = 1; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

bool is_interrupted()
{
    return signalled != 0 || output_error();
}

} // namespace ndcm::cli::check
