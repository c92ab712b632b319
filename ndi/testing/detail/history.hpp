#pragma once

#include <ndi/rc/packet.hpp>
#include <ndi/testing/link.hpp>

#include <deque>
#include <functional>
#include <string>

namespace ndcm::ndi::testing::detail {

/// A packet, as far as scripts and the History care.
struct Summary {
    /// `packet` is one that roce has made.
    explicit Summary(cep::Bytes packet);

    Kind kind = Kind::probe;
    std::string text;                  // Of a MAD.
    std::optional<rc::Packet> headers; // Of any other. Its payload points into `packet`.
    std::uint32_t icrc = 0;
};

/// What has happened in a simulation. Most entries are never read, so they become text on demand.
class History {
public:
    /// In place of a host's number.
    static constexpr std::size_t nobody = SIZE_MAX;

    History(bool draws_data, std::function<void(const std::string&)> on_line)
        : draws_data_{draws_data}, on_line_{std::move(on_line)}
    {}

    void add_host(std::string name) { names_.push_back(std::move(name)); }

    /// Something on the host with that number.
    void add_remark(cep::Duration time, std::size_t host, std::string text);

    /// `outcome` is a literal, and empty if the packet arrives as usual.
    void add_packet(cep::Duration time, std::size_t from, std::size_t to, Summary packet,
                    std::string_view outcome);

    [[nodiscard]] bool has_reader() const { return on_line_ != nullptr; }
    [[nodiscard]] std::string ladder(std::size_t lines) const;
    [[nodiscard]] std::vector<std::string> transcript() const;

private:
    static constexpr std::size_t most_entries = 1'000'000;

    struct Entry {
        cep::Duration time{};
        std::size_t from = nobody;
        std::size_t to = nobody;
        std::string text{}; // Empty for an RC packet.
        std::string_view outcome{};
        std::optional<std::uint32_t> icrc{};
        cep::Qpn qpn{};
        cep::Psn psn{};
        std::uint32_t size = 0;
        Kind kind = Kind::probe;
        rc::Syndrome syndrome = rc::Syndrome::ack;
        bool is_drawn = true;
    };

    void add(Entry entry);
    [[nodiscard]] std::string describe(const Entry& entry) const;
    [[nodiscard]] std::string draw(const Entry& entry) const;

    bool draws_data_;
    std::function<void(const std::string&)> on_line_;
    std::vector<std::string> names_;
    std::deque<Entry> entries_;
};

} // namespace ndcm::ndi::testing::detail
