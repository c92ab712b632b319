// What the programs that run many processes share.
#pragma once

#include <ndi/address.hpp>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace ndcm::tests {

inline void require(bool holds, const std::string& complaint)
{
    if (!holds) throw std::runtime_error{complaint};
}

inline ndi::Address address_under_test()
{
    const char* text = std::getenv("NDCM_TEST_ADDRESS");
    return ndi::Address::parse(text != nullptr ? text : "127.0.0.1");
}

/// Carries values between processes.
template <class T>
class Pipe {
public:
    Pipe() { require(pipe(ends_.data()) == 0, "cannot make a pipe"); }

    void put(const T& value) const
    {
        require(write(ends_[1], &value, sizeof value) == sizeof value, "cannot write to a pipe");
    }

    [[nodiscard]] T get() const
    {
        T value;
        require(read(ends_[0], &value, sizeof value) == sizeof value, "cannot read from a pipe");
        return value;
    }

private:
    std::array<int, 2> ends_{};
};

/// Runs `client` in a new process. If that throws, this process ends too.
void start_client(const auto& client)
{
    const pid_t child = fork();
    require(child >= 0, "cannot fork");
    if (child != 0) return;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
        client();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "a client failed: %s\n", error.what());
        kill(getppid(), SIGTERM); // The parent would wait for us.
        std::exit(1);
    }
    std::exit(0);
}

inline void await_clients()
{
    for (int status = 0; wait(&status) > 0;) require(status == 0, "a client failed");
}

} // namespace ndcm::tests
