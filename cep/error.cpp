#include <cep/error.hpp>

#include <string>

namespace ndcm::cep {
namespace {

struct Meaning {
    std::errc condition;
    const char* text;
};

constexpr Meaning meaning_of(int value)
{
    switch (static_cast<Errc>(value)) {
    case Errc::wrong_state:
        return {std::errc::operation_not_permitted, "the endpoint's state does not allow the call"};
    case Errc::private_data_too_long:
        return {std::errc::message_size, "the private data is longer than the message can carry"};
    case Errc::unknown_endpoint:
        return {std::errc::bad_file_descriptor, "no such endpoint, or it was released"};
    case Errc::address_in_use:
        return {std::errc::address_in_use, "another listener serves that address and port"};
    }
    return {std::errc::invalid_argument, "unknown error"};
}

struct Category final : std::error_category {
    [[nodiscard]] const char* name() const noexcept override { return "ndcm.cep"; }
    [[nodiscard]] std::string message(int value) const override { return meaning_of(value).text; }

    [[nodiscard]] std::error_condition default_error_condition(int value) const noexcept override
    {
        return meaning_of(value).condition;
    }
};

} // namespace

std::error_code make_error_code(Errc errc)
{
    static const Category category;
    return {static_cast<int>(errc), category};
}

} // namespace ndcm::cep
