// usage: bench_sockets tcp|datagrams|stream SECONDS
//
// What plain blocking sockets do between two processes on loopback, with no protocol at all.
// Prints cycles a second, or for the stream GB/s.
#include <isa-l/crc.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

namespace {

constexpr std::size_t payload = 4096;
constexpr std::size_t packet = 12 + payload + 4;
constexpr std::size_t packets_a_call = 15;
constexpr std::size_t transfer = std::size_t{1} << 20U;

std::array<unsigned char, 65'536> buffer;

template <class Result>
Result must(Result result)
{
    if (result >= 0) return result;
    std::perror("bench_sockets");
    std::exit(EXIT_FAILURE);
}

void set_option(int fd, int level, int name, int value)
{
    must(setsockopt(fd, level, name, &value, sizeof value));
}

int bound_socket(int type)
{
    const int fd = must(socket(AF_INET, type, 0));
    const sockaddr_in any_port{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    must(bind(fd, reinterpret_cast<const sockaddr*>(&any_port), sizeof any_port));
    return fd;
}

sockaddr address_of(int fd)
{
    sockaddr address{};
    socklen_t size = sizeof address;
    must(getsockname(fd, &address, &size));
    return address;
}

void put(int fd, std::size_t size, const sockaddr* to = nullptr)
{
    must(sendto(fd, buffer.data(), size, 0, to, to != nullptr ? sizeof *to : 0));
}

std::size_t get(int fd)
{
    return static_cast<std::size_t>(must(recv(fd, buffer.data(), buffer.size(), 0)));
}

/// Runs `serve` again and again in a second process, and gives the rate of `step` in this one.
double rate(double seconds, const auto& serve, const auto& step)
{
    if (must(fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;) serve();
    }
    const auto start = std::chrono::steady_clock::now();
    for (double steps = 1;; ++steps) {
        step();
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        if (elapsed.count() >= seconds) return steps / elapsed.count();
    }
}

/// Connect, 56 bytes out, 196 back, close.
double tcp(double seconds)
{
    const int listener = bound_socket(SOCK_STREAM);
    must(listen(listener, 128));
    const sockaddr server = address_of(listener);
    const auto serve = [&] {
        const int fd = must(accept(listener, nullptr, nullptr));
        get(fd);
        put(fd, 196);
        close(fd);
    };
    return rate(seconds, serve, [&] {
        const int fd = must(socket(AF_INET, SOCK_STREAM, 0));
        must(connect(fd, &server, sizeof server));
        put(fd, 56);
        while (get(fd) != 0) {
        } // The server closes first, so our ports do not run out.
        close(fd);
    });
}

/// As many and as large as REQ, REP, RTU, DREQ and DREP.
double datagrams(double seconds)
{
    const std::array fds{bound_socket(SOCK_DGRAM), bound_socket(SOCK_DGRAM)};
    const std::array addresses{address_of(fds[0]), address_of(fds[1])};
    const auto as_side = [&](std::size_t side) {
        return [&, side] {
            for (const std::size_t sender : {0U, 1U, 0U, 0U, 1U}) {
                if (sender == side) put(fds[side], 280, &addresses[1 - side]);
                if (sender != side) get(fds[side]);
            }
        };
    };
    return rate(seconds, as_side(1), as_side(0));
}

/// From memory to memory in packets with a CRC-32, 15 to a system call and four calls in flight.
double stream(double seconds)
{
    const int sender = bound_socket(SOCK_DGRAM);
    const int receiver = bound_socket(SOCK_DGRAM);
    const std::array addresses{address_of(sender), address_of(receiver)};
    set_option(sender, SOL_UDP, UDP_SEGMENT, packet);
    set_option(receiver, SOL_UDP, UDP_GRO, 1);
    set_option(receiver, SOL_SOCKET, SO_RCVBUF, 4 << 20);

    std::vector<unsigned char> memory(transfer, 1);
    std::size_t offset = 0;
    const auto next_payload = [&] { return &memory[offset = (offset + payload) % transfer]; };
    const auto crc_at = [](std::size_t at) { return crc32_gzip_refl(0, &buffer[at], packet - 4); };

    const auto serve = [&] {
        const std::size_t size = get(receiver);
        for (std::size_t at = 0; at < size; at += packet) {
            const std::uint32_t crc = crc_at(at);
            if (std::memcmp(&crc, &buffer[at + packet - 4], 4) != 0) std::abort();
            std::memcpy(next_payload(), &buffer[at + 12], payload);
        }
        put(receiver, 20, addresses.data());
    };
    int calls = 0;
    const double calls_a_second = rate(seconds, serve, [&] {
        if (++calls > 4) get(sender);
        for (std::size_t at = 0; at < packets_a_call * packet; at += packet) {
            std::memcpy(&buffer[at + 12], next_payload(), payload);
            const std::uint32_t crc = crc_at(at);
            std::memcpy(&buffer[at + packet - 4], &crc, 4);
        }
        put(sender, packets_a_call * packet, &addresses[1]);
    });
    return calls_a_second * packets_a_call * payload / 1e9;
}

} // namespace

int main(int argc, char** argv)
{
    const std::string_view work = argc == 3 ? argv[1] : "";
    for (const auto& [name, run] :
         {std::pair{"tcp", &tcp}, {"datagrams", &datagrams}, {"stream", &stream}}) {
        if (work == name) return std::printf("%f\n", run(std::atof(argv[2]))) < 0 ? 1 : 0;
    }
    std::fputs("usage: bench_sockets tcp|datagrams|stream SECONDS\n", stderr);
    return 2;
}
