// The exhaustive check: a breadth-first search of all that two model nodes and a network can do.
// docs/assurance.md has the invariants and the bounds.
//
// A side's next state depends only on its state and its input. So the real code runs once for each
// such pair, and the search itself works on the numbers of the sides' states.
#include "arguments.hpp"
#include "model_node.hpp"

#include <cep/detail/containers.hpp>

#include <cep/describe.hpp>

#include <deque>
#include <unordered_map>

namespace ndcm::check {
namespace {

using detail::no_slot;
using detail::Slot;

struct Bound {
    std::uint64_t connects = 1;
    std::uint64_t requests = 2; // A REQ that outlives timewait is a new request.
    std::uint64_t faults = 2;
};

struct World {
    std::array<Slot, 2> sides{};
    std::uint8_t faults = 0;
    std::uint8_t losses = 0; // Up to 2.
    bool lost_a_goodbye = false;
    std::uint8_t in_flight = 0;
    std::array<std::uint16_t, 14> datagrams{}; // Sorted, as they arrive in any order.

    [[nodiscard]] std::span<const std::uint16_t> network() const
    {
        return std::span{datagrams}.first(in_flight);
    }

    void add(std::uint16_t datagram)
    {
        require(in_flight < datagrams.size(), "messages do not multiply");
        std::size_t at = in_flight++;
        for (; at > 0 && datagrams[at - 1] > datagram; --at) datagrams[at] = datagrams[at - 1];
        datagrams[at] = datagram;
    }

    void remove(std::uint16_t datagram)
    {
        std::shift_left(std::ranges::find(datagrams, datagram), datagrams.end(), 1);
        datagrams[--in_flight] = datagrams.back() = 0;
    }

    [[nodiscard]] std::string_view bytes() const
    {
        return {reinterpret_cast<const char*>(this), sizeof *this};
    }
};
static_assert(std::has_unique_object_representations_v<World>);

/// A state of one side, and the steps from it that have been run.
struct Local {
    struct Step {
        Move move;
        Slot next = no_slot;
        std::vector<std::uint16_t> sent;
    };

    ModelNode model;
    std::vector<Move> moves;
    bool owes_answer = false;
    std::vector<Step> steps;
};

struct Node {
    World world;
    Slot parent = no_slot;
    Move move;                      // From the parent.
    Slot fault_free_next = no_slot; // The next on the fault-free run. None, if all is at rest.
};

class Explorer {
public:
    explicit Explorer(const Bound& bound) : bound_{bound} {}

    /// Prints the number of states, or else a shortest counterexample.
    bool run()
    {
        try {
            visit({.sides = {intern(start(Side::active)), intern(start(Side::passive))}}, {});
            for (current_ = 0; current_ < nodes_.size(); ++current_) expand();
            check_fault_free_runs_end();
        } catch (const Violation& violation) {
            print_ladder();
            std::cout << "Violated: " << violation.what() << '\n';
            return false;
        }
        std::cout << nodes_.size() << " states and " << moves_ << " moves, from " << locals_.size()
                  << " states of one side; no invariant is broken\n";
        return true;
    }

private:
    [[nodiscard]] ModelNode start(Side side) const
    {
        return {side,
                static_cast<unsigned>(side == Side::active ? bound_.connects : bound_.requests)};
    }

    [[nodiscard]] const Local& local(const World& world, Side side) const
    {
        return locals_[world.sides[static_cast<std::size_t>(side)]];
    }

    /// The end that `end`'s QP leads to.
    [[nodiscard]] const End* peer_of(const World& world, Side side, const End& end) const
    {
        for (const End& other : local(world, opposite(side)).model.ends()) {
            if (other.offer.qp.psn == end.checker.qp().sq_psn) return &other;
        }
        return nullptr;
    }

    // The search

    void expand()
    {
        const World world = nodes_[current_].world;
        Act first_act = Act::disconnect;
        const auto take = [&](Move move) {
            if (!allows(world, move)) return;
            trying_ = move;
            const Slot next = visit(after(world, move), move);
            trying_.reset();
            ++moves_;
            // Of two timers the passive side's, as a REQ may be retried for as long as that stands.
            if (move.act > std::min(first_act, Act::timeout)) return;
            first_act = move.act;
            nodes_[current_].fault_free_next = next;
        };

        for (const std::uint16_t datagram : world.network()) {
            const Side to = datagrams_[datagram].first;
            for (const Act act : {Act::deliver, Act::lose, Act::repeat}) take({to, act, datagram});
        }
        for (const Side side : {Side::active, Side::passive}) {
            for (const Move move : local(world, side).moves) take(move);
        }
        for (const Side side : {Side::active, Side::passive}) {
            for (const End& end : local(world, side).model.ends())
                check_end(world, side, end, first_act);
        }
    }

    /// A timer counts if it fires while a datagram travels, or a user or a QP owes an answer.
    [[nodiscard]] bool is_fault(const World& world, Move move) const
    {
        if (move.act != Act::timeout) return move.act >= Act::reject;
        return world.in_flight != 0 || local(world, Side::active).owes_answer ||
               local(world, Side::passive).owes_answer;
    }

    [[nodiscard]] bool allows(const World& world, Move move) const
    {
        if (is_fault(world, move)) return world.faults < bound_.faults;
        if (move.act != Act::first_data) return true;

        const End& end = local(world, move.side).model.ends()[move.subject];
        const End* peer = peer_of(world, move.side, end);
        return peer != nullptr && peer->checker.was_told(Notice::established) &&
               peer_of(world, opposite(move.side), *peer) == &end;
    }

    World after(World world, Move move)
    {
        if (is_fault(world, move)) ++world.faults;
        if (move.act == Act::lose || move.act == Act::deliver) world.remove(move.subject);
        if (move.act == Act::lose) {
            const wire::Body body = packet(move.subject).body;
            if (world.losses < 2) ++world.losses;
            world.lost_a_goodbye |=
                holds_alternative<wire::Rej>(body) || holds_alternative<wire::Dreq>(body);
            return world;
        }
        if (move.act == Act::repeat) move.act = Act::deliver;

        Slot& side = world.sides[static_cast<std::size_t>(move.side)];
        const Local::Step& step = step_from(locals_[side], move);
        side = step.next;
        for (const std::uint16_t datagram : step.sent) world.add(datagram);
        return world;
    }

    Slot visit(const World& world, Move move)
    {
        const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}(world.bytes()));
        Slot slot = seen_.find(
            hash, [&](Slot other) { return nodes_[other].world.bytes() == world.bytes(); });
        if (slot == no_slot) {
            slot = static_cast<Slot>(nodes_.size());
            nodes_.push_back({world, current_, move});
            seen_.insert(hash, slot);
        }
        return slot;
    }

    // The real code

    const Local::Step& step_from(Local& from, Move move)
    {
        for (const Local::Step& step : from.steps) {
            if (step.move.act == move.act && step.move.subject == move.subject) return step;
        }
        ModelNode model = from.model;
        Output output;
        play(model, move, output);
        Local::Step step{move, intern(std::move(model))};
        for (const wire::Mad& mad : output.sent)
            step.sent.push_back(intern(opposite(move.side), mad));
        return from.steps.emplace_back(std::move(step));
    }

    void play(ModelNode& model, Move move, Output& output) const
    {
        if (move.act == Act::deliver || move.act == Act::repeat) {
            model.receive(datagrams_[move.subject].second, output);
        } else if (move.act != Act::lose) {
            model.step(move, output);
        }
    }

    Slot intern(ModelNode model)
    {
        const auto [entry, is_new] =
            local_numbers_.emplace(model.fingerprint(), static_cast<Slot>(locals_.size()));
        if (is_new) {
            model.check_refusals();
            std::vector<Move> moves = model.moves();
            const bool owes_answer = std::ranges::any_of(moves, [](Move move) {
                return move.act >= Act::collect && move.act <= Act::complete;
            });
            locals_.push_back({std::move(model), std::move(moves), owes_answer});
        }
        return entry->second;
    }

    std::uint16_t intern(Side to, const wire::Mad& mad)
    {
        const auto number = std::ranges::find(datagrams_, std::pair{to, mad}) - datagrams_.begin();
        if (number == std::ssize(datagrams_)) datagrams_.emplace_back(to, mad);
        return static_cast<std::uint16_t>(number);
    }

    [[nodiscard]] wire::Packet packet(std::uint16_t datagram) const
    {
        return wire::decode(datagrams_[datagram].second).value_or(wire::Packet{});
    }

    // The invariants that take both sides

    void check_end(const World& world, Side side, const End& end, Act first_act) const
    {
        const End* peer = peer_of(world, side, end);
        if (end.checker.qp().state == QpState::rts) {
            require(peer != nullptr, "a QP in RTS has a peer");
            check_qp(end.checker.qp(), end.offer, peer->offer);
        }
        if (end.checker.was_told(Notice::established))
            require(peer != nullptr && peer->reached_rts, "a connection has both QPs ready");

        const bool provoked = local(world, Side::active).model.has_ended_one() ||
                              local(world, Side::passive).model.has_ended_one();
        require(provoked || end.state < State::dreq_sent, "no connection ends without a cause");

        if (first_act >= Act::timeout && world.losses == 0) {
            require(end.state == State::established || end.state == State::closed,
                    "unless a datagram is lost, nobody waits for a timer");
        }
        if (first_act > Act::timeout && end.state == State::established) {
            const bool agree = peer != nullptr && peer->state == State::established &&
                               peer_of(world, opposite(side), *peer) == &end;
            // No protocol can tell an idle peer anything, if every attempt is lost.
            require(agree || (world.losses >= 2 && world.lost_a_goodbye),
                    "at rest, both sides agree or both are gone");
        }
    }

    void check_fault_free_runs_end()
    {
        std::vector<Slot> reached_from(nodes_.size(), no_slot);
        for (current_ = 0; current_ < nodes_.size(); ++current_) {
            Slot at = current_;
            for (; at != no_slot && reached_from[at] == no_slot; at = nodes_[at].fault_free_next)
                reached_from[at] = current_;
            require(at == no_slot || reached_from[at] != current_,
                    "when faults stop, all comes to rest");
        }
    }

    /// Replays the path to the current state, on two fresh Managers.
    void print_ladder() const
    {
        std::deque<Move> moves;
        if (trying_) moves.push_back(*trying_);
        for (Slot at = current_; at != 0 && at != no_slot; at = nodes_[at].parent)
            moves.push_front(nodes_[at].move);

        std::array models{start(Side::active), start(Side::passive)};
        std::cout << draw_ladder_head() << '\n';
        for (const Move move : moves) {
            ModelNode& model = models[static_cast<std::size_t>(move.side)];
            std::vector<Rung> rungs;
            if (move.act == Act::deliver || move.act >= Act::lose) {
                std::string text = describe(packet(move.subject));
                if (move.act >= Act::lose) text += move.act == Act::lose ? " (lost)" : " (a copy)";
                rungs.push_back({Rung::Kind::message, opposite(move.side), text});
            }
            try {
                Output output{.ladder = &rungs};
                play(model, move, output);
            } catch (const Violation&) {
                rungs.push_back({Rung::Kind::remark, move.side, "(here)"});
            }
            for (const Rung& rung : rungs)
                std::cout << draw(rung, model.now().time_since_epoch()) << '\n';
        }
    }

    Bound bound_;
    std::deque<Local> locals_;
    std::unordered_map<std::string, Slot> local_numbers_;
    std::vector<std::pair<Side, wire::Mad>> datagrams_;
    std::vector<Node> nodes_;
    detail::Index seen_{std::pmr::get_default_resource()};
    Slot current_ = no_slot;
    std::optional<Move> trying_;
    std::uint64_t moves_ = 0;
};

} // namespace
} // namespace ndcm::check

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    using namespace ndcm::check;
    Bound bound;
    const Numbers numbers{
        {"connects", &bound.connects}, {"requests", &bound.requests}, {"faults", &bound.faults}};
    if (!read_numbers({argv, static_cast<std::size_t>(argc)}, numbers)) return 2;
    return Explorer{bound}.run() ? 0 : 1;
}
