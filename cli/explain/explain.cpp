// ndcm explain
#include <cli/explain/print.hpp>
#include <cli/explain/tracker.hpp>
#include <cli/output.hpp>
#include <cli/session.hpp>

#include <fmt/format.h>

#include <csignal>

namespace ndcm::cli {
namespace explain {
namespace {

class Filter {
public:
    explicit Filter(const Arguments& args)
        : port_{args.port},
          is_all_roce_{port_ == cep::framing::standard_port && args.address.empty()}
    {
        if (!args.address.empty()) addresses_ = ndi::resolve(args.address);
        if (port_ == 0 && !addresses_.empty()) port_ = addresses_.front().port;
    }

    /// 0 for any.
    [[nodiscard]] std::uint16_t port() const { return port_; }

    [[nodiscard]] bool passes(const Connection& connection) const
    {
        if (is_all_roce_) return connection.protocol == cep::framing::Protocol::roce_v2;
        const auto has_port = [&](const End& end) {
            return port_ == 0 || end.address.port == port_;
        };
        const auto has_address = [&](const End& end) {
            return addresses_.empty() ||
                   std::ranges::any_of(addresses_, [&](const ndi::Address& address) {
                       return address.ip.covers(end.address.ip) &&
                              (address.port == 0 || has_port(end));
                   });
        };
        return std::ranges::any_of(connection.ends, has_port) &&
               std::ranges::any_of(connection.ends, has_address);
    }

private:
    std::uint16_t port_;
    bool is_all_roce_; // Whoever gives RoCE's own port means that.
    std::vector<ndi::Address> addresses_;
};

/// Ctrl-C also ends the program that writes to the pipe, and its last packets are still to come.
void outlive_first_interrupt()
{
    struct sigaction action{};
    action.sa_handler = [](int) {};
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    sigaction(SIGINT, &action, nullptr);
}

std::vector<std::string> notes_on(const Capture& capture, const Tracker::Counts& counts)
{
    std::vector<std::string> notes;
    const auto note = [&](std::uint64_t packets, std::string_view why) {
        if (packets != 0)
            notes.push_back(fmt::format("left out {}: {}", counted(packets, "packet"), why));
    };
    if (!capture.damage().empty()) {
        notes.push_back(fmt::format(
            "the file cannot be read beyond packet {} ({}), so later packets are not seen",
            capture.end().packet, capture.damage()));
    }
    note(counts.too_short,
         "cut off too early to tell whose; capture with a snap length of 360 or more");
    note(counts.other, "RDMA, but not of a reliable connection or its handshake");
    note(counts.over_limit,
         fmt::format("beyond the first {} connections", Tracker::most_connections));
    note(counts.copies, "copies of others, as from a second interface or a mirror port");
    return notes;
}

[[noreturn]] void found_nothing(const Capture& capture, const Tracker& tracker)
{
    std::string message = capture.name();
    const std::uint64_t packets = capture.end().packet;
    if (const std::size_t all = tracker.connections().size(); all != 0) {
        message +=
            fmt::format(" has {}, and none with that address or port", counted(all, "connection"));
    } else if (tracker.counts().rdma != 0) {
        message += fmt::format(" has {}, and no connection",
                               counted(tracker.counts().rdma, "RDMA packet"));
    } else if (packets == 0 && !capture.damage().empty()) {
        message += " is damaged, or in a form that libpcap does not read, which `editcap -F pcap` "
                   "may mend";
    } else if (packets == 0) {
        message += " is a capture with no packets";
    } else if (capture.snap_length() < std::size_t{90} && capture.snap_length()) {
        message += fmt::format(" shows no RoCE or InfiniBand, but keeps only {} bytes of a packet",
                               *capture.snap_length());
    } else {
        message += fmt::format(
            " holds no RoCE or InfiniBand in its {}. An adapter's own traffic bypasses its "
            "network interface, so capture on the RDMA device. If it is the roce fabric's, and has "
            "no handshake, give --port",
            counted(packets, "packet"));
    }
    for (const std::string& note : notes_on(capture, tracker.counts())) message += "; " + note;
    throw ndi::Error{
        {.code = make_error_code(boost::system::errc::no_message), .message = message}};
}

void explain(const Arguments& args)
{
    const Filter filter{args};
    Capture capture{args.file};
    if (args.file == "-") outlive_first_interrupt();
    Tracker tracker{filter.port()};
    while (const std::optional<Captured> captured = capture.next()) tracker.add(*captured);

    const auto verdict_on = [&](const Connection& connection) {
        const auto& [active, passive] = connection.ends;
        return judge(connection,
                     {capture.end().time, tracker.has_direction(active.host, passive.host) &&
                                              tracker.has_direction(passive.host, active.host)});
    };
    // A verdict is made again for printing, which takes less memory than keeping them all.
    Summary summary{capture.end().packet, tracker.counts().rdma};
    std::vector<std::pair<Outcome, const Connection*>> chosen;
    for (const Connection* connection : tracker.connections()) {
        if (!filter.passes(*connection)) continue;
        const Outcome outcome =
            chosen.emplace_back(verdict_on(*connection).outcome(), connection).first;
        ++summary.by_outcome.at(static_cast<std::size_t>(outcome));
    }
    if (chosen.empty()) found_nothing(capture, tracker);
    std::ranges::sort(
        chosen, {}, [](const auto& one) { return std::pair{one.first, one.second->start.packet}; });

    summary.connections = chosen.size();
    summary.notes = notes_on(capture, tracker.counts());
    args.json ? print_json(summary) : print_text(summary);
    for (const auto& [outcome, connection] : chosen) {
        if (output_error() || (args.quiet && outcome == Outcome::ok)) break;
        const Verdict verdict = verdict_on(*connection);
        args.json ? print_json(*connection, verdict, !args.quiet)
                  : print_text(*connection, verdict, !args.quiet);
    }
}

} // namespace
} // namespace explain

Status run_explain(const Arguments& args)
{
    explain::explain(args);
    return Status::done;
}

} // namespace ndcm::cli
