#include <ndi/cm/stated_reason.hpp>

#include <cep/describe.hpp>

#include <charconv>

namespace ndcm::ndi::cm {
namespace {

constexpr std::string_view statement_start = "ndcm: ";
constexpr std::string_view number_start = "(reason ";

} // namespace

cep::PrivateData state_reason(cep::RejectReason reason) noexcept
try {
    return cep::PrivateData{cep::bytes_of(std::string{statement_start} + cep::describe(reason))};
} catch (const std::exception&) {
    return cep::PrivateData{cep::bytes_of("ndcm: it is out of memory (reason 3)")};
}

std::optional<cep::RejectReason> stated_reason(const cep::PrivateData& data)
{
    const std::string_view text = data.text();
    const std::size_t at = text.rfind(number_start);
    if (!text.starts_with(statement_start) || at == std::string_view::npos) return std::nullopt;

    const std::string_view rest = text.substr(at + number_start.size());
    const char* const last = std::to_address(rest.end());
    std::uint16_t number = 0;
    const auto [end, error] = std::from_chars(std::to_address(rest.begin()), last, number);
    // A driver may add bytes of its own.
    if (error != std::errc{} || !std::string_view{end, last}.starts_with(')')) return std::nullopt;
    return cep::RejectReason{number};
}

} // namespace ndcm::ndi::cm
