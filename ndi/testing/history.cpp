#include <ndi/testing/detail/history.hpp>

#include <cep/big_endian.hpp>
#include <cep/describe.hpp>
#include <cep/ladder.hpp>
#include <cep/transport.hpp>
#include <ndi/roce/liveness.hpp>

#include <fmt/format.h>

namespace ndcm::ndi::testing::detail {
namespace {

Kind kind_of(const cep::wire::Packet& mad)
{
    const bool is_probe =
        std::holds_alternative<cep::wire::Rtu>(mad.body) && roce::Liveness::is_probe(mad.tid);
    static_assert(std::is_same_v<
                  std::variant_alternative_t<static_cast<std::size_t>(Kind::drep), cep::wire::Body>,
                  cep::wire::Drep>);
    return is_probe ? Kind::probe : static_cast<Kind>(mad.body.index());
}

Kind kind_of(const rc::Packet& packet)
{
    switch (packet.kind) {
    case rc::Kind::send: return Kind::send;
    case rc::Kind::write: return Kind::write;
    case rc::Kind::read_request: return Kind::read;
    case rc::Kind::read_response: return Kind::read_response;
    case rc::Kind::compare_swap:
    case rc::Kind::fetch_add: return Kind::atomic;
    case rc::Kind::atomic_acknowledge: return Kind::atomic_ack;
    case rc::Kind::acknowledge:
    case rc::Kind::unsupported_request: break;
    }
    return packet.syndrome > rc::Syndrome::ack ? Kind::nak : Kind::ack;
}

std::string_view name_of(Kind kind, rc::Syndrome syndrome)
{
    constexpr auto names = std::to_array<std::string_view>(
        {"SEND", "WRITE", "READ", "READ RESPONSE", "ATOMIC", "ATOMIC ACK", "ACK"});
    if (kind != Kind::nak)
        return names.at(static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::send));
    if (syndrome < rc::Syndrome::sequence_error) return "RNR NAK";
    return syndrome == rc::Syndrome::sequence_error ? "NAK (sequence)" : "NAK (refused)";
}

std::string stamp(cep::Duration time)
{
    const auto microseconds = std::chrono::floor<std::chrono::microseconds>(time).count();
    return fmt::format("{}.{:06}", microseconds / 1'000'000, microseconds % 1'000'000);
}

} // namespace

Summary::Summary(cep::Bytes packet)
{
    cep::big_endian::Reader{packet.last(rc::icrc_size)}.number(0, rc::icrc_size, icrc);
    if (const std::optional<cep::Bytes> bytes = cep::transport::mad_in(packet)) {
        const cep::wire::Packet mad = cep::wire::decode(*bytes).value();
        kind = kind_of(mad);
        text = kind == Kind::probe ? "probe" : cep::describe(mad);
    } else {
        headers = rc::decode(packet).value();
        kind = kind_of(*headers);
    }
}

void History::add_remark(cep::Duration time, std::size_t host, std::string text)
{
    if (!text.empty()) add({.time = time, .from = host, .text = std::move(text)});
}

void History::add_packet(cep::Duration time, std::size_t from, std::size_t to, Summary packet,
                         std::string_view outcome)
{
    const bool is_routine =
        packet.kind == Kind::probe ||
        (packet.kind > Kind::probe && outcome.empty() && packet.kind != Kind::nak);
    const rc::Packet headers = packet.headers.value_or(rc::Packet{});
    add({.time = time,
         .from = from,
         .to = to,
         .text = std::move(packet.text),
         .outcome = outcome,
         .icrc = packet.icrc,
         .qpn = headers.dest_qpn,
         .psn = headers.psn,
         .size = packet.kind == Kind::read ? headers.message_length
                                           : static_cast<std::uint32_t>(headers.payload.size()),
         .kind = packet.kind,
         .syndrome = headers.syndrome,
         .is_drawn = draws_data_ || !is_routine});
}

void History::add(Entry entry)
{
    if (entries_.size() == most_entries) entries_.pop_front();
    entries_.push_back(std::move(entry));
    if (on_line_ && entries_.back().is_drawn) on_line_(draw(entries_.back()));
}

std::string History::describe(const Entry& entry) const
{
    std::string line;
    if (entry.from != nobody) line = names_[entry.from];
    if (entry.icrc) line += " > " + (entry.to == nobody ? "?" : names_[entry.to]);
    if (entry.from != nobody) line += ": ";
    line += entry.text;
    if (entry.text.empty()) {
        line += name_of(entry.kind, entry.syndrome);
        if (entry.size != 0) line += fmt::format(" {} bytes", entry.size);
        line += fmt::format(", QP {:#08x}, PSN {}", static_cast<std::uint32_t>(entry.qpn),
                            static_cast<std::uint32_t>(entry.psn));
    }
    return entry.outcome.empty() ? line : fmt::format("{} ({})", line, entry.outcome);
}

std::string History::draw(const Entry& entry) const
{
    const auto from = entry.from != nobody ? std::optional{entry.from} : std::nullopt;
    const auto to = entry.to != nobody ? std::optional{entry.to} : from;
    const std::string rails = cep::draw_rails(names_.size(), from, entry.icrc ? to : std::nullopt);
    return fmt::format("{:>11} {}{}", stamp(entry.time), rails, describe(entry));
}

std::string History::ladder(std::size_t lines) const
{
    auto first = entries_.end();
    while (first != entries_.begin() && lines != 0) lines -= (--first)->is_drawn ? 1U : 0U;
    std::string text;
    for (; first != entries_.end(); ++first) {
        if (first->is_drawn) text += draw(*first) + '\n';
    }
    return text;
}

std::vector<std::string> History::transcript() const
{
    std::vector<std::string> lines;
    lines.reserve(entries_.size());
    for (const Entry& entry : entries_) {
        lines.push_back(stamp(entry.time) + ' ' + describe(entry));
        if (entry.icrc) lines.back() += fmt::format(" [{:08x}]", *entry.icrc);
    }
    return lines;
}

} // namespace ndcm::ndi::testing::detail
