#include <cep/version.hpp>

namespace ndcm::cep {

std::uint32_t version()
{
    return NDCM_VERSION;
}

std::string_view version_string()
{
    return NDCM_VERSION_STRING;
}

} // namespace ndcm::cep
