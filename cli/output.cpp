#include <cli/output.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

namespace ndcm::cli {
namespace {

struct StandardOutput {
    std::error_code error;
    std::function<void()> on_error;
};

StandardOutput& standard_output()
{
    static StandardOutput state;
    return state;
}

using SignalHandler = void (*)(int);
SignalHandler inherited_sigpipe = SIG_DFL;
SignalHandler inherited_sigxfsz = SIG_DFL;

std::error_code write_all(int fd, std::string_view text)
{
    while (!text.empty()) {
        if (const ssize_t count = write(fd, text.data(), text.size()); count >= 0) {
            text.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EAGAIN) { // Whoever shares the pipe has made it non-blocking.
            pollfd room{.fd = fd, .events = POLLOUT};
            poll(&room, 1, -1);
        } else if (errno != EINTR) {
            return {errno, std::generic_category()};
        }
    }
    return {};
}

} // namespace

void prepare_output()
{
    inherited_sigpipe = std::signal(SIGPIPE, SIG_IGN);
    inherited_sigxfsz = std::signal(SIGXFSZ, SIG_IGN);
    // open() takes the lowest free number, and writing to what it gives here fails with EBADF.
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(fd, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
    }
}

void restore_signals()
{
    std::signal(SIGPIPE, inherited_sigpipe);
    std::signal(SIGXFSZ, inherited_sigxfsz);
}

void write_text(Stream stream, std::string_view text)
{
    StandardOutput& state = standard_output();
    if (stream == Stream::err) {
        write_all(STDERR_FILENO, text); // There is nowhere to report its failure.
    } else if (!state.error) {
        state.error = write_all(STDOUT_FILENO, text);
        if (state.error && state.on_error) state.on_error();
    }
}

std::error_code output_error()
{
    return standard_output().error;
}

void on_output_error(std::function<void()> handler)
{
    standard_output().on_error = std::move(handler);
}

std::string printable(std::string_view text)
{
    std::string result;
    for (const char c : text) {
        if (c >= ' ' && c <= '~') {
            result += c;
        } else {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
        }
    }
    return result;
}

} // namespace ndcm::cli
