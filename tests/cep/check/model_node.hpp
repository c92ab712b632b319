// One side of the exhaustive check: a real Manager, its own clock, and a user that may do anything.
#pragma once

#include "invariant_checker.hpp"

#include <cep/ladder.hpp>
#include <cep/manager.hpp>

namespace ndcm::check {

enum class Act : std::uint8_t {
    // What a good user and a good network do. The fault-free run takes the first that is possible.
    deliver,
    connect,
    collect,
    finish_move,
    accept,
    complete,
    release,
    timeout,
    // What they may do
    disconnect,
    first_data,
    // Faults: these count against the bound
    reject,
    destroy,
    fail_qp,
    stop_listening,
    lose,
    repeat,
};

struct Move {
    Side side{}; // Who acts, or receives.
    Act act{};
    std::uint16_t subject = 0; // One of its ends, or a datagram.
};

/// A connection, as its user sees it.
struct End {
    CommId id{};
    Offer offer;
    InvariantChecker checker;
    State state = State::idle;
    bool released = false;
    bool reached_rts = false;
};

/// What a step gave out.
struct Output {
    std::vector<wire::Mad> sent;
    std::vector<Rung>* ladder = nullptr;
};

class ModelNode {
public:
    /// It makes, or admits, so many connections.
    ModelNode(Side side, unsigned connections);

    /// Its user's moves, and the timeout.
    [[nodiscard]] std::vector<Move> moves() const;

    /// Each throws a Violation if this side breaks an invariant.
    void step(Move move, Output& output);
    void receive(const wire::Mad& mad, Output& output);
    void check_refusals();

    /// Nodes with the same one behave alike from now on.
    [[nodiscard]] std::string fingerprint() const;

    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] const std::vector<End>& ends() const { return ends_; }
    /// Whether it has done anything to end a connection: a call, or giving up.
    [[nodiscard]] bool has_ended_one() const { return ended_one_; }

private:
    void act(Move move);
    void connect();
    void collect();
    void call(const End& end, const Input& input);
    void drain(Output& output);
    void on_event(const RequestWaiting& event, Output& output);
    void on_event(const MoveQp& event, Output& output);
    void on_event(const Told& event, Output& output);
    void check();
    void remark(Output& output, const std::string& text) const;
    [[nodiscard]] CommId next_id() const;
    [[nodiscard]] Offer next_offer() const;
    End& end_with(CommId id);

    Side side_;
    unsigned connections_;
    Manager manager_;
    Time now_;
    std::vector<CommId> ids_;
    std::vector<End> ends_;
    bool listening_;
    bool ended_one_ = false;
};

} // namespace ndcm::check
