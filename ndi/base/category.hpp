#pragma once

#include <ndi/error.hpp>

namespace ndcm::ndi::inline base {

struct Meaning {
    boost::system::errc::errc_t condition;
    const char* text;
};

/// An error category that is one function.
class Category final : public boost::system::error_category {
public:
    /// `id` makes copies in different shared objects compare equal.
    constexpr Category(const char* name, std::uint64_t id, Meaning (*meaning_of)(int))
        : error_category{id}, name_{name}, meaning_of_{meaning_of}
    {}

    [[nodiscard]] const char* name() const noexcept override { return name_; }
    [[nodiscard]] std::string message(int value) const override { return meaning_of_(value).text; }

    [[nodiscard]] boost::system::error_condition
    default_error_condition(int value) const noexcept override
    {
        return meaning_of_(value).condition;
    }

private:
    const char* name_;
    Meaning (*meaning_of_)(int);
};

} // namespace ndcm::ndi::inline base
