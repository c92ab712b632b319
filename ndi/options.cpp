#include <ndi/options.hpp>

#include <ndi/base/failure.hpp>
#include <ndi/base/text.hpp>
#include <ndi/units.hpp>

namespace ndcm::ndi {
namespace {

using Text = std::string_view;

std::uint8_t parse_byte(Text text, std::uint8_t most)
{
    return static_cast<std::uint8_t>(parse_number(text, 0, most));
}

Fabric parse_fabric(Text text)
{
    for (const Fabric fabric : {Fabric::automatic, Fabric::rdmacm, Fabric::roce}) {
        if (lower_case(trimmed(text)) == name(fabric)) return fabric;
    }
    fail(Errc::bad_argument, "{} is not a fabric; choose auto, rdmacm or roce", quoted(text));
}

cep::Mtu parse_mtu(Text text)
{
    using enum cep::Mtu;
    for (const cep::Mtu mtu : {b256, b512, b1024, b2048, b4096}) {
        if (parse_size(text) == to_bytes(mtu)) return mtu;
    }
    fail(Errc::bad_argument, "{} is not a path MTU; choose 256, 512, 1024, 2048 or 4096",
         quoted(text));
}

cep::Duration parse_busy_poll(Text text)
{
    const cep::Duration time = parse_duration(is_off(text) ? "0" : text);
    if (time <= Options::max_busy_poll) return time;
    fail(Errc::bad_argument, "{} is more than the limit of 1 s; give a unit, as in 50us",
         quoted(text));
}

constexpr auto table = std::to_array<Tunable>({
    {"fabric", "auto|rdmacm|roce", "The kernel's RDMA stack, or RoCEv2 in user space (auto)",
     [](Options& o, Text text) { o.fabric = parse_fabric(text); }},
    {"timeout", "SECONDS", "Deadline of a connect or an accept; 0 for none (60)",
     [](Options& o, Text text) { o.timeout = parse_duration(text); }},
    {"disconnect-timeout", "SECONDS", "How long a disconnect waits for its answer (3)",
     [](Options& o, Text text) { o.disconnect_timeout = parse_duration(text); }},
    {"backlog", "N", "Requests that may wait at a listener (1024)",
     [](Options& o, Text text) { o.backlog = parse_number(text, 1, Options::max_backlog); }},
    {"max-init-depth", "N", "A lower limit than the adapter's on reads in flight",
     [](Options& o, Text text) { o.max_depths.init_depth = parse_byte(text, 255); }},
    {"max-resp-res", "N", "A lower limit than the adapter's on reads served",
     [](Options& o, Text text) { o.max_depths.resp_res = parse_byte(text, 255); }},
    {"cm-timeout", "SECONDS", "roce: longest pause before a handshake message is repeated (1.07)",
     [](Options& o, Text text) { o.cm_timeout = parse_duration(text); }},
    {"cm-retries", "N", "roce: how many such pauses may go unanswered, 0 to 15 (15)",
     [](Options& o, Text text) { o.cm_retries = parse_byte(text, 15); }},
    {"ack-timeout", "SECONDS", "How long a QP waits for an acknowledgement (0.537 on RoCE)",
     [](Options& o, Text text) { o.ack_timeout = parse_duration(text); }},
    {"retry-count", "N", "How often it then tries again, 0 to 7 (7)",
     [](Options& o, Text text) { o.retry_count = parse_byte(text, 7); }},
    {"rnr-retry", "N", "Retries of a send that finds no receive, 0 to 7; 7 is for ever (7)",
     [](Options& o, Text text) { o.rnr_retry = parse_byte(text, 7); }},
    {"rnr-timer", "SECONDS", "How long the peer waits between those (0.64ms)",
     [](Options& o, Text text) { o.rnr_timer = parse_duration(text); }},
    {"mtu", "BYTES", "Largest path MTU, 256 to 4096 (the route's)",
     [](Options& o, Text text) { o.mtu = parse_mtu(text); }},
    {"tos", "N", "IP type of service, 0 to 255 (0)",
     [](Options& o, Text text) { o.tos = parse_byte(text, 255); }},
    {"peer-to-peer", "on|off",
     "iWARP: send an empty first message, so that the acceptor may start (off)",
     [](Options& o, Text text) { o.peer_to_peer = parse_switch(text); }},
    {"keepalive", "SECONDS", "Check an idle peer this often with an empty write; 0 for never (0)",
     [](Options& o, Text text) { o.keepalive = parse_duration(is_off(text) ? "0" : text); }},
    {"busy-poll", "SECONDS", "Poll this long after each event before sleeping, up to 1 s (0)",
     [](Options& o, Text text) { o.busy_poll = parse_busy_poll(text); }},
    {"send-depth", "N", "Requests other than receives that a connector's own QP holds (120)",
     [](Options& o, Text text) { o.send_depth = parse_number(text, 1, UINT32_MAX); }},
    {"receive-depth", "N", "Receives that it holds (120)",
     [](Options& o, Text text) { o.receive_depth = parse_number(text, 0, UINT32_MAX); }},
    {"max-buffers", "N", "Buffers in one of its requests (4)",
     [](Options& o, Text text) { o.max_buffers = parse_number(text, 1, UINT32_MAX); }},
    {"max-inline", "BYTES", "Bytes that it takes inline (64)",
     [](Options& o, Text text) { o.max_inline = parse_size(text); }},
});

std::string variable_of(const Tunable& tunable)
{
    std::string result = "NDCM_";
    for (const char c : tunable.name) result += c == '-' ? '_' : static_cast<char>(c - 'a' + 'A');
    return result;
}

} // namespace

std::string_view name(Fabric fabric)
{
    switch (fabric) {
    case Fabric::automatic: return "auto";
    case Fabric::rdmacm: return "rdmacm";
    case Fabric::roce: return "roce";
    }
    return "?";
}

std::span<const Tunable> tunables()
{
    return table;
}

Options Options::from_environment()
{
    return from_environment({});
}

Options Options::from_environment(Options options)
{
    for (const Tunable& tunable : table) {
        read_variable(variable_of(tunable), [&](Text text) { tunable.set(options, text); });
    }
    return options;
}

} // namespace ndcm::ndi
