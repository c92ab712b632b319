// The version of ndcm, for users of cep and of ndi.
//
// CMake reads the project's version from here. uapi/version.h repeats these macros token for token,
// so that each header stands alone and a source may include both.
#pragma once

#include <cstdint>
#include <string_view>

/// The parts of the version of these headers. Each is below 1000.
#define NDCM_VERSION_MAJOR 0
#define NDCM_VERSION_MINOR 1
#define NDCM_VERSION_PATCH 0

/// The version of these headers as text: "MAJOR.MINOR.PATCH".
#define NDCM_VERSION_STRING "0.1.0"

/// A version as one number, which is greater for a later release. It works in #if.
#define NDCM_MAKE_VERSION(major, minor, patch) (1000000U * (major) + 1000U * (minor) + (patch))

/// The version of these headers, to compare with NDCM_MAKE_VERSION() or version().
#define NDCM_VERSION NDCM_MAKE_VERSION(NDCM_VERSION_MAJOR, NDCM_VERSION_MINOR, NDCM_VERSION_PATCH)

namespace ndcm::cep {

/// The NDCM_VERSION of the library that is linked. A shared one may be later than the headers.
[[nodiscard]] std::uint32_t version();

/// The NDCM_VERSION_STRING of the library that is linked. Valid while that is loaded.
[[nodiscard]] std::string_view version_string();

} // namespace ndcm::cep
