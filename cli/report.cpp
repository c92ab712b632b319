#include <cli/report.hpp>

#include <cep/describe.hpp>
#include <cli/hex.hpp>
#include <cli/output.hpp>
#include <cli/shortage.hpp>
#include <ndi/connector.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace ndcm::cli {
namespace {

using Json = nlohmann::ordered_json;

void print(Stream stream, const std::string& line)
{
    write_text(stream, line + '\n');
}

std::string line_of(const Json& event)
{
    return event.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

void print(const Json& event)
{
    write_text(Stream::out, line_of(event));
}

/// A message may hold what the user typed.
std::string complaint(const std::string& message)
{
    return "ndcm: " + printable(message) + '\n';
}

void complain(const std::string& message)
{
    write_text(Stream::err, complaint(message));
}

Json error_event(std::string_view phase, const std::string& message)
{
    return {{"event", "error"}, {"phase", phase}, {"message", printable(message)}};
}

/// The members that requests and established connections share.
Json with_terms(Json event, const ndi::Connector& connector)
{
    const auto [data, depths] = connector.peer_data_and_depths();
    event["peer"] = connector.peer_address().to_string();
    event["init_depth"] = depths.init_depth;
    event["resp_res"] = depths.resp_res;
    event["pdata"] = to_hex(data.bytes());
    return event;
}

std::string terms(const ndi::Connector& connector)
{
    const auto [data, depths] = connector.peer_data_and_depths();
    return fmt::format("{}, private data {}", describe(depths), cep::quote(data.bytes()));
}

std::string_view how(ndi::Unregistered method)
{
    switch (method) {
    case ndi::Unregistered::native: return "native";
    case ndi::Unregistered::on_demand: return "on-demand paging";
    case ndi::Unregistered::copied: return "inline or bounce buffers";
    }
    return "?";
}

std::string in_units(std::uint64_t bytes)
{
    if (bytes > std::uint64_t{1} << 56U) return "any size";
    for (const auto& [shift, unit] : {std::pair{30U, "GiB"}, {20U, "MiB"}, {10U, "KiB"}}) {
        if (bytes != 0 && bytes % (std::uint64_t{1} << shift) == 0)
            return fmt::format("{} {}", bytes >> shift, unit);
    }
    return fmt::format("{} bytes", bytes);
}

/// What an adapter may or may not have, by the names of the JSON.
std::array<std::pair<const char*, bool>, 8> features_of(const ndi::Capabilities& can)
{
    return {{{"atomics", can.atomics},
             {"immediate_data", can.immediate_data},
             {"memory_windows", can.memory_windows},
             {"shared_receive_queues", can.shared_receive_queues},
             {"resizable_completions", can.resizable_completions},
             {"chosen_remote_address", can.chosen_remote_address},
             {"relaxed_ordering", can.relaxed_ordering},
             {"no_snoop", can.no_snoop}}};
}

std::string data_path_of(const ndi::Capabilities& can)
{
    std::vector<std::string> has;
    std::vector<std::string> lacks;
    for (const auto& [feature, present] : features_of(can)) {
        std::string& words = (present ? has : lacks).emplace_back(feature);
        std::ranges::replace(words, '_', ' ');
    }
    std::string queues;
    if (can.max_depth_alone > can.max_queue_depth)
        queues += fmt::format("                up to {} if they are small\n", can.max_depth_alone);
    if (can.shared_receive_queues) {
        queues += fmt::format("  shared queues up to {} receives, in {} buffers\n",
                              can.max_shared_depth, can.max_shared_buffers);
    }
    queues += fmt::format("  completions   up to {} in a queue, on {} completion vector{}\n",
                          can.max_completions, can.completion_vectors,
                          can.completion_vectors == 1 ? "" : "s");
    return fmt::format("  requests      up to {} in a queue, of {} in {} buffers; {} inline\n{}"
                       "  regions       up to {}, {}\n"
                       "  unregistered  {}, up to {} a request\n"
                       "  supported     {}\n"
                       "  not supported {} (Linux's verbs have no no-snoop flag)",
                       can.max_queue_depth, in_units(can.max_message), can.max_buffers,
                       in_units(can.max_inline), queues, in_units(can.max_region),
                       can.pins_memory ? "pinned" : "not pinned", how(can.unregistered),
                       in_units(can.max_unregistered), fmt::join(has, ", "),
                       fmt::join(lacks, ", "));
}

std::string port_of(const ndi::AdapterInfo& info)
{
    std::string text = fmt::format("{}, {}", info.port, info.port_state);
    if (info.gid.index) text += fmt::format("; GID index {}", *info.gid.index);
    return info.gid.type.empty() ? text : text + ", " + info.gid.type;
}

Json to_json(const ndi::AdapterInfo& info)
{
    const auto [request, reply, reject] = info.max_private_data;
    Json event{{"event", "result"},
               {"address", info.address.to_string()},
               {"fabric", name(info.fabric)},
               {"interface", info.interface},
               {"device", info.device},
               {"driver", info.driver},
               {"firmware", info.firmware},
               {"port", info.port},
               {"port_state", info.port_state},
               {"gid_index", info.gid.index ? Json(*info.gid.index) : Json(nullptr)},
               {"gid_type", info.gid.type},
               {"transport", info.transport},
               {"mtu", to_bytes(info.mtu)},
               {"max_init_depth", info.max_depths.init_depth},
               {"max_resp_res", info.max_depths.resp_res},
               {"max_pdata", {{"request", request}, {"reply", reply}, {"reject", reject}}},
               {"max_queue_depth", info.can.max_queue_depth},
               {"max_depth_alone", info.can.max_depth_alone},
               {"max_buffers", info.can.max_buffers},
               {"max_shared_depth", info.can.max_shared_depth},
               {"max_shared_buffers", info.can.max_shared_buffers},
               {"max_completions", info.can.max_completions},
               {"completion_vectors", info.can.completion_vectors},
               {"max_inline", info.can.max_inline},
               {"max_message", info.can.max_message},
               {"max_region", info.can.max_region},
               {"max_window", info.can.max_window},
               {"unregistered", how(info.can.unregistered)},
               {"max_unregistered", info.can.max_unregistered}};
    for (const auto& [feature, present] : features_of(info.can)) event[feature] = present;
    return event;
}

} // namespace

void Report::listening(const ndi::Address& address, ndi::Fabric fabric) const
{
    if (!json_)
        return print(Stream::out,
                     fmt::format("listening on {} ({})", address.to_string(), name(fabric)));
    print({{"event", "listening"}, {"address", address.to_string()}, {"fabric", name(fabric)}});
}

void Report::request(const ndi::Connector& connector) const
{
    if (quiet_) return;
    if (json_) return print(with_terms({{"event", "request"}}, connector));
    print(Stream::out, fmt::format("request from {}: up to {}",
                                   connector.peer_address().to_string(), terms(connector)));
}

void Report::established(const ndi::Connector& connector, const cep::QpAttributes& qp) const
{
    if (quiet_) return;
    const std::string_view fabric = name(connector.adapter().fabric());
    if (!json_) {
        return print(Stream::out, fmt::format("established with {} ({}): {}, QP in {}",
                                              connector.peer_address().to_string(), fabric,
                                              terms(connector), name(qp.state)));
    }
    Json event = with_terms({{"event", "established"}, {"fabric", fabric}}, connector);
    event["qp"] = {{"state", name(qp.state)},
                   {"max_rd_atomic", qp.max_rd_atomic},
                   {"max_dest_rd_atomic", qp.max_dest_rd_atomic}};
    print(event);
}

void Report::we_rejected(const ndi::Address& peer, std::string_view data) const
{
    if (quiet_) return;
    const std::string message = "rejected the request from " + peer.to_string();
    if (!json_) return print(Stream::out, message);
    print({{"event", "rejected"},
           {"reason", cep::RejectReason::consumer},
           {"pdata", to_hex(cep::bytes_of(data))},
           {"message", message}});
}

void Report::refused(const ndi::Refusal& refusal) const
{
    if (quiet_) return;
    const std::string peer = refusal.peer.to_string();
    if (!json_)
        return print(Stream::out, printable(fmt::format("refused the request from {}: {}", peer,
                                                        refusal.message)));
    print({{"event", "refused"},
           {"peer", peer},
           {"reason", refusal.reason},
           {"message", refusal.message}});
}

void Report::disconnected(const ndi::Address& peer) const
{
    if (quiet_) return;
    if (!json_) return print(Stream::out, "disconnected from " + peer.to_string());
    print({{"event", "disconnected"}, {"peer", peer.to_string()}});
}

void Report::failed(const ndi::Connector& connector)
{
    if (std::exchange(has_failed_, true) && quiet_) return;
    const ndi::Failure failure = connector.failure();
    if (!failure.reason) return error(failure);

    const cep::PrivateData data = connector.peer_data_and_depths().data;
    if (!json_) {
        const std::string text = cep::quote(data.bytes());
        return complain(failure.message + (text == cep::quote({}) ? "" : "; it says " + text));
    }
    print({{"event", "rejected"},
           {"reason", *failure.reason},
           {"pdata", to_hex(data.bytes())},
           {"message", failure.message}});
}

void Report::totals(std::uint64_t established, std::uint64_t failed, cep::Duration elapsed) const
{
    const double seconds = in_seconds(elapsed);
    if (!json_)
        return print(Stream::out, fmt::format("{} established, {} failed, in {:.3f} s", established,
                                              failed, seconds));
    print({{"event", "result"},
           {"established", established},
           {"failed", failed},
           {"seconds", seconds}});
}

void Report::pinged(const ndi::Address& peer, std::uint64_t count, std::size_t size,
                    cep::Duration elapsed) const
{
    const double seconds = in_seconds(elapsed);
    if (!json_)
        return print(Stream::out, fmt::format("{} pings of {} bytes with {}, in {:.3f} s", count,
                                              size, peer.to_string(), seconds));
    print({{"event", "result"},
           {"peer", peer.to_string()},
           {"count", count},
           {"size", size},
           {"seconds", seconds}});
}

void Report::progress(std::uint64_t count, double seconds) const
{
    if (!json_) print(Stream::err, fmt::format("{:4.0f} s: {} done", seconds, count));
}

void Report::measured(const Measurement& result) const
{
    const auto [p50, p90, p99, most] = result.percentiles_us;
    Json event{{"event", "result"},   {"bench", result.bench}, {"value", result.value},
               {"unit", result.unit}, {"count", result.count}, {"seconds", result.seconds},
               {"p50_us", p50},       {"p90_us", p90},         {"p99_us", p99},
               {"max_us", most}};
    std::string text = fmt::format("{}: {:.{}f} {}\n  {} in {:.2f} s; 50% within {:.2f} us, 90% "
                                   "{:.2f}, 99% {:.2f}, the slowest {:.2f}",
                                   result.bench, result.value, result.value < 100 ? 2 : 0,
                                   result.unit, result.count, result.seconds, p50, p90, p99, most);

    for (const auto& [key, number] : {std::pair{"size", result.size},
                                      {"allocations", result.allocations},
                                      {"bytes_each", result.bytes_each},
                                      {"descriptors", result.descriptors},
                                      {"threads", result.threads}}) {
        if (!number) continue;
        event[key] = *number;
        text += fmt::format("\n  {} {}", key, *number);
    }
    json_ ? print(event) : print(Stream::out, text);
}

void Report::counters(const ndi::Counters& counters) const
{
    Json all = Json::object();
    std::vector<std::string> above_zero;
    for (const auto& [name, count] : counters.by_name()) {
        all[name] = count;
        if (count != 0) above_zero.push_back(fmt::format("{} {}", name, count));
    }
    if (json_) return print({{"event", "result"}, {"counters", all}});
    if (above_zero.empty()) above_zero.emplace_back("all zero");
    print(Stream::out, fmt::format("counters: {}", fmt::join(above_zero, ", ")));
}

void Report::error(const ndi::Failure& failure) const
{
    const std::string message = with_memory_limits(failure);
    if (!json_) return complain(message);
    print(error_event(name(failure.phase), message));
}

void Report::prepare_for_fatal_bad_alloc() const
{
    // Some destructors allocate, the JSON library's among them, and cannot throw.
    const ndi::Failure failure = cannot("go on", ENOMEM);
    static const Stream stream = json_ ? Stream::out : Stream::err;
    static const std::string line = json_
                                        ? line_of(error_event(name(failure.phase), failure.message))
                                        : complaint(failure.message);
    static const std::terminate_handler otherwise = std::set_terminate([] {
        try {
            if (std::current_exception()) throw;
        } catch (const std::bad_alloc&) {
            write_text(stream, line);
            std::_Exit(EXIT_FAILURE);
        } catch (...) {
            otherwise();
        }
        otherwise();
    });
}

void Report::wrong_usage(const std::string& message, const std::string& help) const
{
    complain(message);
    if (!help.empty()) print(Stream::err, '\n' + help);
    if (json_) print(error_event("usage", message));
}

void Report::devices(const std::vector<std::string>& names, const std::string& why_none) const
{
    if (json_) return print({{"event", "result"}, {"devices", names}, {"message", why_none}});
    print(Stream::out, names.empty() ? "rdmacm: " + why_none
                                     : fmt::format("RDMA devices: {}", fmt::join(names, ", ")));
}

void Report::adapter(const ndi::AdapterInfo& info) const
{
    if (json_) return print(to_json(info));

    const auto [request, reply, reject] = info.max_private_data;
    print(Stream::out,
          fmt::format("\n{} on {}\n"
                      "  fabric        {}: {} {}, MTU up to {}\n"
                      "  driver        {}{}\n"
                      "  port          {}\n"
                      "  depths        up to {}\n"
                      "  private data  {} bytes with a request, {} with a reply, {} with a reject",
                      printable(info.address.to_string()), printable(info.interface),
                      name(info.fabric), info.transport,
                      info.device.empty() ? "in user space" : "on " + printable(info.device),
                      to_bytes(info.mtu), printable(info.driver),
                      info.firmware.empty() ? "" : ", firmware " + printable(info.firmware),
                      port_of(info), describe(info.max_depths), request, reply, reject));
    print(Stream::out, data_path_of(info.can));
}

void Report::path(const ndi::Address& peer, const ndi::AdapterInfo& info, cep::Mtu mtu,
                  std::uint8_t tos) const
{
    if (!json_) {
        adapter(info);
        return print(Stream::out,
                     fmt::format("  reaches       {}, with path MTU {} and type of service {}",
                                 peer.to_string(), to_bytes(mtu), tos));
    }
    Json event = to_json(info);
    event["peer"] = peer.to_string();
    event["path_mtu"] = to_bytes(mtu);
    event["tos"] = tos;
    print(event);
}

void Report::remark(const std::string& line) const
{
    if (!json_) print(Stream::out, line);
}

void Report::trace(const std::string& line) const
{
    print(json_ ? Stream::err : Stream::out, line);
}

} // namespace ndcm::cli
