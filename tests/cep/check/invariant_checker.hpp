// The invariants that the exhaustive check, the simulation and the fuzzer share.
#pragma once

#include <cep/endpoint.hpp>

#include <stdexcept>

namespace ndcm::check {

using namespace cep;

/// A broken invariant.
class Violation : public std::logic_error {
public:
    using std::logic_error::logic_error;
};

inline void require(bool holds, const char* invariant)
{
    if (!holds) throw Violation{invariant};
}

/// Follows what one endpoint's user is asked and told, and throws at the first thing out of order.
class InvariantChecker {
public:
    explicit InvariantChecker(Side side);

    void on_move(const QpAttributes& attributes);
    /// The user has answered the move, with QpMoved or QpFailed.
    void on_moved() { moving_ = false; }
    void on_notice(Notice notice);

    /// With all events taken, the endpoint must be where they said.
    void compare(const EndpointState& endpoint) const;

    [[nodiscard]] const QpAttributes& qp() const { return qp_; }
    [[nodiscard]] bool is_moving() const { return moving_; }
    [[nodiscard]] bool was_told(Notice notice) const { return (told_ & bit(notice)) != 0; }
    [[nodiscard]] unsigned told() const { return told_; }

private:
    static unsigned bit(Notice notice) { return 1U << static_cast<unsigned>(notice); }

    Side side_;
    QpAttributes qp_;
    bool moving_ = false;
    unsigned told_ = 0;
};

/// What one side brought to a connection.
struct Offer {
    LocalQp qp;
    Depths wish;
    Depths limit;
};

/// The depth contract, and that a QP in RTS leads to the peer's.
void check_qp(const QpAttributes& qp, const Offer& ours, const Offer& theirs);

} // namespace ndcm::check
