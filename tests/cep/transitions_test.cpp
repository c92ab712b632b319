// Every state meets every input. The expectations are written apart from the table in the code.
#include "catch.hpp"

#include <cep/describe.hpp>

#include <map>
#include <vector>

namespace ndcm::cep {
namespace {

const std::map<std::string, Input> inputs{
    {"connect", Connect{}},
    {"accept", Accept{}},
    {"complete", Complete{}},
    {"reject", Reject{}},
    {"disconnect", Disconnect{}},
    {"destroy", Destroy{}},
    {"REQ", Req{}},
    {"unfit REQ", Req{.mtu = Mtu{6}}},
    {"REP", Rep{.depths = {1, 1}}},
    {"greedy REP", Rep{.depths = {200, 1}}},
    {"RTU", Rtu{}},
    {"REJ", Rej{}},
    {"DREQ", Dreq{}},
    {"DREP", Drep{}},
    {"timeout", Timeout{}},
    {"first data", FirstData{}},
    {"moved", QpMoved{}},
    {"QP failed", QpFailed{}},
};

/// How to reach a state, and what each input does there. Of the inputs left out, the calls are
/// refused and the rest ignored.
struct Case {
    State state;
    std::vector<std::string> history;
    std::map<std::string, std::string> outcomes;
};

const std::vector<Case> ib_cases{
    {State::idle,
     {},
     {{"connect", "req_pending INIT"},
      {"REQ", "req_rcvd !request"},
      {"unfit REQ", "closed/mtu_too_large REJ26 !closed"},
      {"destroy", "closed/destroyed !closed"}}},
    {State::req_pending,
     {"connect"},
     {{"moved", "req_sent REQ"},
      {"QP failed", "closed/qp_failed ERROR !closed"},
      {"timeout", "closed/timed_out ERROR !closed"},
      {"destroy", "closed/destroyed ERROR !closed"}}},
    {State::req_sent,
     {"connect", "moved"},
     {{"REP", "rep_rcvd !reply"},
      {"greedy REP", "closed/reply_too_greedy ERROR REJ27 !closed"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"QP failed", "closed/qp_failed ERROR REJ4 !closed"},
      {"timeout", "closed/timed_out ERROR REJ4 !closed"},
      {"destroy", "closed/destroyed ERROR REJ4 !closed"}}},
    {State::rep_rcvd,
     {"connect", "moved", "REP"},
     {{"complete", "rtu_pending RTR"},
      {"reject", "closed/rejected ERROR REJ28 !closed"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"DREQ", "closed/peer_disconnected ERROR DREP !closed"},
      {"QP failed", "closed/qp_failed ERROR REJ1 !closed"},
      {"timeout", "closed/timed_out ERROR REJ4 !closed"},
      {"destroy", "closed/destroyed ERROR REJ28 !closed"}}},
    {State::rtu_pending,
     {"connect", "moved", "REP", "complete", "moved"},
     {{"moved", "established RTU !established"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"DREQ", "closed/peer_disconnected ERROR DREP !closed"},
      {"QP failed", "closed/qp_failed ERROR REJ1 !closed"},
      {"timeout", "closed/timed_out ERROR REJ4 !closed"},
      {"destroy", "closed/destroyed ERROR REJ28 !closed"}}},
    {State::req_rcvd,
     {"REQ"},
     {{"accept", "rep_pending INIT"},
      {"reject", "closed/rejected REJ28 !closed"},
      {"REJ", "closed/peer_rejected !closed"},
      {"QP failed", "closed/qp_failed REJ1 !closed"},
      {"timeout", "closed/timed_out REJ3 !closed"},
      {"destroy", "closed/destroyed REJ28 !closed"}}},
    {State::rep_pending,
     {"REQ", "accept", "moved"},
     {{"moved", "rep_pending RTS"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"QP failed", "closed/qp_failed ERROR REJ1 !closed"},
      {"timeout", "closed/timed_out ERROR REJ3 !closed"},
      {"destroy", "closed/destroyed ERROR REJ28 !closed"}}},
    {State::rep_sent,
     {"REQ", "accept", "moved", "moved", "moved"},
     {{"RTU", "established !established"},
      {"first data", "established !established"},
      {"DREQ", "closed/peer_disconnected ERROR DREP !established !closed"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"QP failed", "closed/qp_failed ERROR REJ1 !closed"},
      {"timeout", "closed/timed_out ERROR REJ4 !closed"},
      {"destroy", "closed/destroyed ERROR REJ28 !closed"}}},
    {State::established,
     {"REQ", "accept", "moved", "moved", "moved", "RTU"},
     {{"disconnect", "dreq_sent/disconnected DREQ"},
      {"DREQ", "closed/peer_disconnected ERROR DREP !closed"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"QP failed", "dreq_sent/qp_failed ERROR DREQ"},
      {"destroy", "closed/destroyed ERROR DREQ !closed"}}},
    {State::dreq_sent,
     {"REQ", "accept", "moved", "moved", "moved", "RTU", "disconnect"},
     {{"disconnect", "dreq_sent/disconnected"},
      {"DREP", "closed/disconnected ERROR !closed"},
      {"DREQ", "closed/disconnected ERROR DREP !closed"},
      {"REJ", "closed/disconnected ERROR !closed"},
      {"timeout", "closed/timed_out ERROR !closed"},
      {"destroy", "closed/disconnected ERROR !closed"}}},
    {State::closed,
     {"REQ", "reject"},
     {{"DREQ", "closed/rejected DREP"},
      {"disconnect", "closed/rejected"},
      {"destroy", "closed/rejected"}}},
};

/// iWARP is the same until the reply, and after the handshake.
const std::vector<Case> iwarp_cases{
    {State::rep_rcvd,
     {"connect", "moved", "greedy REP"},
     {{"complete", "established !established"},
      {"reject", "closed/rejected ERROR DREQ !closed"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"DREQ", "closed/peer_disconnected ERROR DREP !closed"},
      {"QP failed", "closed/qp_failed ERROR DREQ !closed"},
      {"timeout", "closed/timed_out ERROR DREQ !closed"},
      {"destroy", "closed/destroyed ERROR DREQ !closed"}}},
    {State::rep_pending,
     {"REQ", "accept"},
     {{"moved", "rep_sent REP"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"QP failed", "closed/qp_failed ERROR REJ1 !closed"},
      {"timeout", "closed/timed_out ERROR REJ3 !closed"},
      {"destroy", "closed/destroyed ERROR REJ28 !closed"}}},
    {State::rep_sent,
     {"REQ", "accept", "moved"},
     {{"RTU", "established !established"},
      {"first data", "established !established"},
      {"DREQ", "closed/peer_disconnected ERROR DREP !established !closed"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"QP failed", "closed/qp_failed ERROR DREQ !closed"},
      {"timeout", "closed/timed_out ERROR DREQ !closed"},
      {"destroy", "closed/destroyed ERROR DREQ !closed"}}},
};

/// With Settings::as_linux, the user answers a DREQ, and deals with a QP's error.
const std::vector<Case> linux_cases{
    {State::rep_sent,
     {"REQ", "accept", "moved", "moved", "moved"},
     {{"RTU", "established !established"},
      {"first data", "established !established"},
      {"reject", "closed/rejected ERROR REJ28 !closed"},
      {"DREQ", "dreq_rcvd/peer_disconnected !disconnect"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"QP failed", "closed/qp_failed ERROR REJ1 !closed"},
      {"timeout", "closed/timed_out ERROR REJ4 !closed"},
      {"destroy", "closed/destroyed ERROR REJ28 !closed"}}},
    {State::established,
     {"REQ", "accept", "moved", "moved", "moved", "RTU"},
     {{"disconnect", "dreq_sent/disconnected DREQ"},
      {"DREQ", "dreq_rcvd/peer_disconnected !disconnect"},
      {"REJ", "closed/peer_rejected ERROR !closed"},
      {"destroy", "closed/destroyed ERROR DREQ !closed"}}},
    {State::dreq_rcvd,
     {"REQ", "accept", "moved", "moved", "moved", "RTU", "DREQ"},
     {{"disconnect", "closed/peer_disconnected ERROR DREP !closed"},
      {"destroy", "closed/peer_disconnected ERROR DREP !closed"},
      {"timeout", "closed/peer_disconnected ERROR DREP !closed"},
      {"REJ", "closed/peer_disconnected ERROR !closed"}}},
};

std::string summary(const Endpoint& endpoint, const Actions& actions)
{
    std::string text{name(endpoint.state())};
    if (endpoint.ending() != Ending::none) text += "/" + std::string{name(endpoint.ending())};
    if (actions.move_qp) text += " " + std::string{name(actions.move_qp->state)};
    if (actions.send) {
        const std::string message = describe(*actions.send);
        text += " " + message.substr(0, message.find(' '));
        if (const auto* rej = std::get_if<Rej>(&*actions.send))
            text += std::to_string(static_cast<int>(rej->reason));
    }
    for (const Notice notice : actions.tell) text += " !" + std::string{name(notice)};
    return text;
}

bool is_call(const std::string& input)
{
    const std::vector<std::string> calls{"connect", "accept",     "complete",
                                         "reject",  "disconnect", "destroy"};
    return std::ranges::count(calls, input) == 1;
}

void check_every_input(const Settings& settings, const Case& row)
{
    Endpoint before{settings};
    for (const std::string& input : row.history) REQUIRE(!before.handle(inputs.at(input)).error);
    REQUIRE(before.state() == row.state);

    for (const auto& [label, input] : inputs) {
        INFO(label << " in " << row.state);
        Endpoint after = before;
        const Actions actions = after.handle(input);

        if (const auto outcome = row.outcomes.find(label); outcome != row.outcomes.end()) {
            CHECK(!actions.error);
            CHECK(summary(after, actions) == outcome->second);
        } else {
            CHECK(actions.error == (is_call(label) ? Errc::wrong_state : std::error_code{}));
            CHECK(summary(after, actions) == summary(before, {}));
            CHECK(after.qp_attributes() == before.qp_attributes());
            CHECK(after.peer_wish() == before.peer_wish());
        }
    }
}

TEST_CASE("every state meets every input")
{
    REQUIRE(ib_cases.size() == static_cast<std::size_t>(State::closed)); // All but dreq_rcvd.
    REQUIRE(inputs.size() == std::variant_size_v<Input> + 2); // The unfit and the greedy one.
    for (const Case& row : ib_cases) check_every_input({.max_depths = {16, 16}}, row);
}

TEST_CASE("iWARP's handshake has no RTU, no move past INIT and no late REJ")
{
    for (const Case& row : iwarp_cases)
        check_every_input({.handshake = Handshake::iwarp, .max_depths = {16, 16}}, row);
}

TEST_CASE("as Linux, the DREP waits for the user, and a QP error ends nothing")
{
    for (const Case& row : linux_cases) check_every_input({.as_linux = true}, row);
}

} // namespace
} // namespace ndcm::cep
