#include <cep/error.hpp>

#include <cep/detail/meaning.hpp>

#include <string>

namespace ndcm::cep {
namespace {

using detail::meaning_of;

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
