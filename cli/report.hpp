#pragma once

#include <cep/endpoint.hpp>
#include <ndi/adapter_info.hpp>
#include <ndi/counters.hpp>
#include <ndi/error.hpp>
#include <ndi/refusal.hpp>

namespace ndcm::ndi {
class Connector;
} // namespace ndcm::ndi

namespace ndcm::cli {

/// What a benchmark found.
struct Measurement {
    std::string_view bench;
    double value = 0;
    std::string_view unit;
    std::uint64_t count = 0;
    double seconds = 0;
    std::array<double, 4> percentiles_us{}; // Of one operation: the 50th, 90th, 99th and 100th.

    std::optional<std::size_t> size;
    std::optional<std::size_t> allocations;
    std::optional<std::size_t> bytes_each;
    std::optional<std::size_t> descriptors;
    std::optional<std::size_t> threads;
};

/// What the program prints, as text or as JSON, but for the rows of `check`. Each line is written
/// at once.
class Report {
public:
    Report(bool json, bool quiet) : json_{json}, quiet_{quiet} {}

    void listening(const ndi::Address& address, ndi::Fabric fabric) const;

    // The lines for each connection
    void request(const ndi::Connector& connector) const;
    void established(const ndi::Connector& connector, const cep::QpAttributes& qp) const;
    void we_rejected(const ndi::Address& peer, std::string_view data) const;
    void refused(const ndi::Refusal& refusal) const;
    void disconnected(const ndi::Address& peer) const;
    /// Its latest failure. When quiet, only the first of these is printed.
    void failed(const ndi::Connector& connector);

    void totals(std::uint64_t established, std::uint64_t failed, cep::Duration elapsed) const;
    void pinged(const ndi::Address& peer, std::uint64_t count, std::size_t size,
                cep::Duration elapsed) const;
    void progress(std::uint64_t count, double seconds) const;
    void measured(const Measurement& result) const;
    void counters(const ndi::Counters& counters) const;
    void error(const ndi::Failure& failure) const;
    void wrong_usage(const std::string& message, const std::string& help) const;
    /// Has a std::bad_alloc that would abort the process reported as an error instead, with
    /// status 1.
    void prepare_for_fatal_bad_alloc() const;

    // ndcm info
    void devices(const std::vector<std::string>& names, const std::string& why_none) const;
    void adapter(const ndi::AdapterInfo& info) const;
    void path(const ndi::Address& peer, const ndi::AdapterInfo& info, cep::Mtu mtu,
              std::uint8_t tos) const;

    /// A line for people only, which JSON leaves out.
    void remark(const std::string& line) const;
    /// A line of the ladder. Beside JSON it goes to the standard error.
    void trace(const std::string& line) const;

private:
    bool json_;
    bool quiet_;
    bool has_failed_ = false;
};

} // namespace ndcm::cli
