#include <cli/explain/print.hpp>

#include <cep/describe.hpp>
#include <cli/hex.hpp>
#include <cli/output.hpp>

#include <nlohmann/json.hpp>

namespace ndcm::cli::explain {
namespace {

using Json = nlohmann::ordered_json;
using cep::Side;

template <class T>
Json or_null(const std::optional<T>& value, const auto& convert)
{
    return value ? Json(std::invoke(convert, *value)) : Json(nullptr);
}

/// An enumeration becomes its number.
template <class T>
Json or_null(const std::optional<T>& value)
{
    return or_null(value, std::identity{});
}

Json pdata_of(const Message& message)
{
    return or_null(message.data, [](cep::Bytes data) { return to_hex(data); });
}

/// Of a REQ or a REP.
Json terms_of(const Message& message)
{
    // JSON's numbers have 53 bits.
    const auto in_hex = [](auto number) { return describe(cep::Guid{number}); };
    Json terms{{"comm_id", message.local_id},
               {"ca_guid", or_null(message.ca_guid, in_hex)},
               {"qpn", or_null(message.qpn)},
               {"psn", or_null(message.psn)},
               {"init_depth", or_null(message.depths, &cep::Depths::init_depth)},
               {"resp_res", or_null(message.depths, &cep::Depths::resp_res)},
               {"rnr_retry", or_null(message.rnr_retry)},
               {"pdata", pdata_of(message)}};
    if (message.kind != Kind::req) return terms;
    terms["service_id"] = or_null(message.service_id, in_hex);
    terms["retry_count"] = or_null(message.retry_count);
    terms["ack_timeout"] = or_null(message.ack_timeout);
    return terms;
}

Json end_of(const End& end)
{
    const Flow::Counts& counts = end.requests.counts();
    const auto unless_zero = [](std::uint16_t number) {
        return number != 0 ? Json(number) : Json(nullptr);
    };
    return {{"address",
             end.address.ip != cep::IpAddress{} ? Json(describe(end.address.ip)) : Json(nullptr)},
            {"port", unless_zero(end.address.port)},
            {"lid", unless_zero(end.host.lid)},
            {"qpn", or_null(end.qpn)},
            {"sends", counts.sends},
            {"writes", counts.writes},
            {"reads", counts.reads},
            {"atomics", counts.atomics},
            {"bytes", counts.bytes},
            {"retries", counts.retries},
            {"resent", counts.resent},
            {"sequence_naks", counts.sequence_naks},
            {"rnr_naks", counts.rnr_naks},
            {"congestion_notices", end.congestion_notices}};
}

Json lines_of(const Connection& connection)
{
    Json lines = Json::array();
    for (const Ladder::Line& line : connection.ladder.lines()) {
        lines.push_back({{"packet", line.place.packet},
                         {"seconds", in_seconds(line.place.time - connection.start.time)},
                         {"from", name(line.from)},
                         {"text", line.text},
                         {"times", line.times}});
    }
    return lines;
}

void print_line(const Json& event)
{
    write_text(Stream::out, event.dump() + '\n');
}

} // namespace

void print_json(const Summary& summary)
{
    const auto [failed, warning, unknown, ok] = summary.by_outcome;
    Json notes = Json::array();
    for (const std::string& note : summary.notes) notes.push_back(printable(note));
    print_line({{"event", "result"},
                {"connections", summary.connections},
                {"failed", failed},
                {"warning", warning},
                {"unknown", unknown},
                {"ok", ok},
                {"packets", summary.packets},
                {"rdma_packets", summary.rdma_packets},
                {"notes", notes}});
}

void print_json(const Connection& connection, const Verdict& verdict, bool with_ladder)
{
    Json findings = Json::array();
    for (const Finding& finding : verdict.findings) {
        findings.push_back({{"code", finding.code},
                            {"outcome", name_of(finding.outcome)},
                            {"message", finding.message},
                            {"advice", finding.advice}});
    }
    const auto reject_of = [&](const Message& reject) {
        return Json{{"from", name(connection.rejecter)},
                    {"reason", or_null(reject.reason)},
                    {"pdata", pdata_of(reject)}};
    };
    Json event{{"event", "connection"},
               {"outcome", name_of(verdict.outcome())},
               {"verdict", verdict.findings.front().code},
               {"findings", findings},
               {"unseen", verdict.unseen},
               {"transport", cep::name(connection.protocol)},
               {"packet", connection.start.packet},
               {"time", in_seconds(connection.start.time)},
               {"roles_known", connection.are_roles_known},
               {"active", end_of(connection[Side::active])},
               {"passive", end_of(connection[Side::passive])},
               {"mtu", or_null(connection.mtu(), cep::to_bytes)},
               {"request", or_null(connection.request, terms_of)},
               {"reply", or_null(connection.reply, terms_of)},
               {"reject", or_null(connection.reject, reject_of)}};
    if (with_ladder) {
        event["ladder"] = lines_of(connection);
        event["left_out"] = connection.ladder.left_out();
    }
    print_line(event);
}

} // namespace ndcm::cli::explain
