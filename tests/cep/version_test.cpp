#include "catch.hpp"

#include <cep/version.hpp>

namespace ndcm::tests {
namespace {

TEST_CASE("the library has the version of its headers")
{
    CHECK(cep::version() == NDCM_VERSION);
    CHECK(std::string{cep::version_string()} == NDCM_VERSION_STRING);
}

TEST_CASE("the version's text agrees with its parts")
{
    CHECK(std::to_string(NDCM_VERSION_MAJOR) + '.' + std::to_string(NDCM_VERSION_MINOR) + '.' +
              std::to_string(NDCM_VERSION_PATCH) ==
          NDCM_VERSION_STRING);
}

TEST_CASE("a later version is a greater number")
{
    CHECK(NDCM_MAKE_VERSION(1, 2, 3) == 1'002'003);
    CHECK(NDCM_MAKE_VERSION(0, 1, 999) < NDCM_MAKE_VERSION(0, 2, 0));
    CHECK(NDCM_MAKE_VERSION(0, 999, 999) < NDCM_MAKE_VERSION(1, 0, 0));
}

} // namespace
} // namespace ndcm::tests
