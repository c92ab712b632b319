// Trouble on demand, for testing programs on the roce fabric. See set_faults() in context.hpp.
#pragma once

#include <cep/types.hpp>

#include <optional>

namespace ndcm::ndi {

/// What goes wrong on one execution context. It strikes packets that leave and those that arrive,
/// so one side of a connection is enough; a packet that stays in the context is struck once.
struct Faults {
    /// A stretch of time, counted from when the faults take effect.
    struct Period {
        cep::Duration start{};
        std::optional<cep::Duration> length{}; ///< For ever, if empty.

        friend bool operator==(const Period&, const Period&) = default;
    };

    double loss = 0;       ///< The chance, from 0 to 1, that a packet is lost.
    double repeat = 0;     ///< That it comes twice.
    double reorder = 0;    ///< That it is held back for up to 20 ms, and others overtake it.
    cep::Duration delay{}; ///< Of every packet.

    /// No packet passes.
    std::optional<Period> partition{};
    /// The device is gone: all that was made on it ends with Errc::device_removed, and nothing new
    /// can be opened until the period is over.
    std::optional<Period> removal{};

    /// Settles the fate of the nth packet in each direction.
    std::uint64_t seed = 1;

    /// Reads "loss=1%,delay=5ms,reorder=0.1,repeat=1%,partition=2s+500ms,removal=10s,seed=7", of
    /// which any part will do, each once; or "none" or "off". A period is its start, with "+" and
    /// its length if it ends.
    /// @throws Error with Errc::bad_argument.
    [[nodiscard]] static Faults parse(std::string_view text);

    /// What NDCM_FAULTS says, or none. @throws Error as parse() does, naming the variable.
    [[nodiscard]] static Faults from_environment();

    /// Whether anything goes wrong.
    [[nodiscard]] bool any() const { return *this != Faults{.seed = seed}; }

    friend bool operator==(const Faults&, const Faults&) = default;
};

} // namespace ndcm::ndi
