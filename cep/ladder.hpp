// Draws a connection as a ladder: the active side on the left, the passive on the right.
#pragma once

#include <cep/types.hpp>

#include <string>

namespace ndcm::cep {

/// One line of a ladder.
struct Rung {
    /// An arrow across, or a remark at one rail.
    enum class Kind : std::uint8_t { message, remark };

    Kind kind = Kind::remark;
    Side side = Side::active; ///< Who sent the message, or whom the remark is about.
    std::string text;
};

/// The line that names the two rails.
[[nodiscard]] std::string draw_ladder_head();

/// `rung` as one line without its end, stamped with `elapsed`. Long text widens the line.
[[nodiscard]] std::string draw(const Rung& rung, Duration elapsed);

} // namespace ndcm::cep
