// What `ndcm check` finds, and how it is printed.
#pragma once

#include <cli/report.hpp>

#include <map>

namespace ndcm::cli::check {

/// An adapter to check. Its texts are printable.
struct Target {
    std::string address;
    ndi::Fabric fabric = ndi::Fabric::roce;
    std::string device;
    unsigned port = 0;
    std::string transport;
    std::string driver;
    std::string firmware;
};

enum class Outcome : std::uint8_t { passed, failed, not_claimed, skipped };

struct Verdict {
    Outcome outcome = Outcome::passed;
    std::string message{};
};

/// Prints each finding at once, as text or as JSON, and counts them.
class Results {
public:
    explicit Results(bool json) : json_{json} {}

    void heading(const Target& target);
    void row(const Target& target, std::string_view name, const Verdict& verdict,
             cep::Duration elapsed);
    /// Something that was not checked, and is no failure. `device` may be empty.
    void note(const std::string& device, const std::string& message) const;
    /// Hardware that cannot be checked, which is a failure.
    void unusable(const std::string& message);
    void summary(cep::Duration elapsed);

    /// Whether something was checked, and nothing failed.
    [[nodiscard]] bool is_success() const;

private:
    bool json_;
    std::size_t adapters_ = 0;
    std::size_t unusable_ = 0;
    std::map<Outcome, std::size_t> rows_;
};

} // namespace ndcm::cli::check
