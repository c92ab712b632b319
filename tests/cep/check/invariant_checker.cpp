#include "invariant_checker.hpp"

namespace ndcm::check {

// take_request() stands for the passive side's first notice.
InvariantChecker::InvariantChecker(Side side)
    : side_{side}, told_{side == Side::passive ? bit(Notice::request) : 0}
{}

void InvariantChecker::on_move(const QpAttributes& attributes)
{
    require(!was_told(Notice::closed), "no QP moves after the close");
    require(qp_.state != QpState::error, "a QP stays in error");
    if (attributes.state != QpState::error) {
        require(static_cast<int>(attributes.state) == static_cast<int>(qp_.state) + 1,
                "a QP moves one state forward, or to error");
        require(!moving_, "a QP makes one move at a time");
    }
    qp_ = attributes;
    moving_ = attributes.state != QpState::error;
}

void InvariantChecker::on_notice(Notice notice)
{
    require(told_ < bit(notice), "each notice comes once, and in order");
    switch (notice) {
    case Notice::request: throw Violation{"a Manager tells of requests by RequestWaiting"};
    case Notice::reply: require(side_ == Side::active, "only an initiator gets a reply"); break;
    case Notice::established:
        require(told_ != 0, "a reply comes before the connection");
        // A DREQ that overtakes the RTU establishes and closes at once.
        require(!moving_ && qp_.state >= QpState::rts, "an established QP has reached RTS");
        break;
    case Notice::disconnect: throw Violation{"only Settings::as_linux holds a DREQ"};
    case Notice::closed:
        require(qp_.state == QpState::reset || qp_.state == QpState::error,
                "a closed connection's QP is stopped");
        break;
    }
    told_ |= bit(notice);
}

void InvariantChecker::compare(const EndpointState& endpoint) const
{
    const State state = endpoint.state();
    const bool up = state == State::established || state == State::dreq_sent;
    require((state == State::closed) == was_told(Notice::closed), "the user is told of the close");
    require(state == State::closed || up == was_told(Notice::established),
            "the user is told of the connection");
    require(state != State::rep_rcvd || was_told(Notice::reply), "the user is told of the reply");
    require((endpoint.ending() != Ending::none) == (state >= State::dreq_sent),
            "a connection that ends has a cause");
    require(side_ == Side::active || endpoint.ending() != Ending::peer_disconnected ||
                was_told(Notice::established),
            "an accept succeeds before the initiator's disconnect is told");

    if (state == State::established || state == State::rep_sent) {
        require(qp_.state == QpState::rts && !moving_, "a REP or an RTU waits for RTS");
        require(endpoint.peer_data_and_depths().depths ==
                    Depths{qp_.max_rd_atomic, qp_.max_dest_rd_atomic},
                "the QP is set to the depths that the user is told");
        require(endpoint.settings().max_depths.resp_res >= qp_.max_dest_rd_atomic &&
                    endpoint.settings().max_depths.init_depth >= qp_.max_rd_atomic,
                "the depths are within the device's limits");
    }
}

void check_qp(const QpAttributes& qp, const Offer& ours, const Offer& theirs)
{
    const auto reads = [](const Offer& reader, const Offer& server) {
        return std::min({reader.wish.init_depth, reader.limit.init_depth, server.wish.resp_res,
                         server.limit.resp_res});
    };
    require(qp.max_rd_atomic == reads(ours, theirs) && qp.max_dest_rd_atomic == reads(theirs, ours),
            "each direction gets the lowest of two wishes and two limits");
    require(qp.remote_read == (qp.max_dest_rd_atomic != 0), "a depth of zero means no reads");
    require(qp.remote_atomic == qp.remote_read, "atomics count as reads");
    require(qp.dest_qpn == theirs.qp.qpn && qp.sq_psn == theirs.qp.psn && qp.rq_psn == ours.qp.psn,
            "a QP leads to the peer's");
}

} // namespace ndcm::check
