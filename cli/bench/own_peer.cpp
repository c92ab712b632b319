#include <cli/bench/own_peer.hpp>

#include <cli/report.hpp>
#include <cli/shortage.hpp>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace ndcm::cli {
namespace {

constexpr std::string_view start_peer = "start a second process to measure against";

/// Up to the end of the line, or of the input.
std::string read_line(int fd)
{
    std::string line;
    for (char c = 0; read(fd, &c, 1) == 1 && c != '\n';) line += c;
    return line;
}

} // namespace

OwnPeer::OwnPeer(const Arguments& args, const ndi::Address& host)
{
    const ndi::Options& options = args.options;
    auto words = std::to_array<std::string>(
        {"ndcm", "bench", "connect", host.host(), "--listen",
         "--fabric=" + std::string{name(options.fabric)},
         "--size=" + std::to_string(largest_transfer),
         "--send-depth=" + std::to_string(options.send_depth),
         "--receive-depth=" + std::to_string(options.receive_depth),
         "--max-buffers=" + std::to_string(options.max_buffers),
         "--max-inline=" + std::to_string(options.max_inline),
         "--busy-poll=" +
             std::to_string(
                 std::chrono::ceil<std::chrono::microseconds>(options.busy_poll).count()) +
             "us"});
    std::array<char*, words.size() + 1> command{};
    std::ranges::transform(words, command.begin(), [](std::string& word) { return word.data(); });

    std::array<int, 2> output{};
    if (pipe2(output.data(), O_CLOEXEC) != 0) throw ndi::Error{cannot(start_peer, errno)};
    process_ = fork();
    if (process_ == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setpgid(0, 0); // Ctrl-C must reach only the parent, which still needs its peer.
        dup2(output[1], STDOUT_FILENO);
        execv("/proc/self/exe", command.data());
        Report{false, false}.error(cannot("run /proc/self/exe", errno));
        _exit(EXIT_FAILURE);
    }
    const int error = errno;
    close(output[1]);
    const std::string line = read_line(output[0]); // listening on ADDRESS (FABRIC)
    close(output[0]);
    if (process_ < 0) throw ndi::Error{cannot(start_peer, error)};

    const std::string_view opening = "listening on ";
    if (!line.starts_with(opening)) {
        end();
        throw ndi::Error{
            {.message = "cannot " + std::string{start_peer} +
                        ": it has ended; if it could say why, that is on the standard error"}};
    }
    address_ = ndi::Address::parse(line.substr(opening.size(), line.rfind(' ') - opening.size()));
}

void OwnPeer::end() const
{
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
}

} // namespace ndcm::cli
