#pragma once

#include <ndi/address.hpp>
#include <ndi/faults.hpp>
#include <ndi/options.hpp>

#include <map>
#include <string>
#include <variant>

namespace ndcm::cli {

/// The exit statuses.
enum class Status : std::uint8_t {
    done = 0,
    failed = 1,
    wrong_usage = 2,
    // Of `run`, as a shell has them
    cannot_run = 126,
    not_found = 127,
};

enum class Command : std::uint8_t { demo, info, check, listen, connect, ping, bench, explain, run };

/// The numbers travel between hosts.
enum class Bench : std::uint8_t { core = 0, connect = 1, latency = 2, bandwidth = 3 };

/// The most that one ping, or one request of a benchmark, may carry.
inline constexpr std::size_t largest_transfer = std::size_t{1} << 30U;

inline constexpr std::uint32_t deepest_bench_qp = 4096;

struct Arguments {
    Command command = Command::demo;
    std::string address;
    ndi::Options options;

    cep::Depths depths;
    std::string pdata;
    std::optional<std::uint64_t> count;

    bool reject = false;
    cep::Duration accept_delay{};

    std::string source;
    cep::Duration hold{};
    std::uint64_t parallel = 1;

    bool listen = false;
    std::optional<std::size_t> size;

    Bench bench = Bench::core;
    cep::Duration duration = std::chrono::seconds{2};
    std::uint64_t open = 0;
    std::uint32_t depth = 0;
    bool read = false;

    std::string file;
    std::uint16_t port = 0;

    std::vector<std::string> program;
    /// The flags that the library also takes from the environment, as variables.
    std::map<std::string, std::string> variables;

    bool json = false;
    bool quiet = false;
    bool trace = false;
    bool counters = false;
    ndi::Faults faults;
    std::optional<std::string> pcap;
};

/// An IP address or a host name, with no port. Throws ndi::Error.
ndi::Address parse_device_address(const std::string& text);

/// A Status if there is nothing to run: the help, a completion script or the usage error has then
/// been printed.
std::variant<Arguments, Status> parse_arguments(std::span<char*> argv);

} // namespace ndcm::cli
