#pragma once

#include <variant>

namespace ndcm::cep::detail {

/// Joins lambdas into one visitor for std::visit.
template <class... Lambdas>
struct Overloaded : Lambdas... {
    using Lambdas::operator()...;
};

template <class... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

/// As std::visit(), which for more than 11 types calls through a table and so cannot be inlined.
template <std::size_t first = 0, class... Types>
auto visit_inline(const auto& visitor, const std::variant<Types...>& variant)
{
    if constexpr (first + 1 < sizeof...(Types)) {
        if (variant.index() != first) return visit_inline<first + 1>(visitor, variant);
    }
    return visitor(*std::get_if<first>(&variant));
}

} // namespace ndcm::cep::detail
