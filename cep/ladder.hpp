// Draws a connection as a ladder: the active side on the left, the passive on the right.
#pragma once

#include <cep/types.hpp>

#include <optional>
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
[[nodiscard]] std::string draw_ladder_head(std::string_view left = "active",
                                           std::string_view right = "passive");

/// `rung` as one line without its end, stamped with `elapsed`. Long text widens the line.
[[nodiscard]] std::string draw(const Rung& rung, Duration elapsed);

/// For a ladder of any number of hosts: a rail for each, with an arrow from one to another, or
/// without `to` a mark on one. With more than 8 hosts it is empty.
[[nodiscard]] std::string draw_rails(std::size_t hosts, std::optional<std::size_t> from,
                                     std::optional<std::size_t> to);

/// The time with which a line of a ladder begins, in ms.
[[nodiscard]] std::string draw_time(Duration elapsed);

} // namespace ndcm::cep
