#pragma once

#include <cstdint>

namespace ndcm::ndi {

/// What ends a wait on a CompletionQueue. Each kind includes those before it.
enum class Notify : std::uint8_t {
    errors,    ///< The queue itself fails: it overflows, or its device is removed.
    solicited, ///< A request fails, or a message arrives that its sender marked as solicited.
    any,       ///< Any completion.
};

} // namespace ndcm::ndi
