// The claims about making and ending connections.
#include <cli/check/claims.hpp>

#include <cep/describe.hpp>
#include <cli/check/pair.hpp>

#include <bit>

namespace ndcm::cli::check {
namespace {

using cep::Depths;

std::string numbers(Depths depths)
{
    return fmt::format("{}/{}", depths.init_depth, depths.resp_res);
}

void expect_private_data(const Trial& trial, const cep::PeerDataAndDepths& told, cep::Bytes sent,
                         std::string_view what)
{
    const std::string data = fmt::format("the private data of the {}", what);
    const cep::Bytes found = told.data.bytes();
    if (trial.info().exact_private_data && found.size() != sent.size())
        fail("{} has {} bytes instead of {}", data, found.size(), sent.size());
    expect_bytes(found.first(std::min(found.size(), sent.size())), sent, data);
}

/// An iWARP driver may change the numbers, but must not lose or swap them.
void expect_depths(const Trial& trial, Depths told, Depths due, std::string_view who)
{
    const bool lost =
        (told.init_depth == 0 && due.init_depth != 0) || (told.resp_res == 0 && due.resp_res != 0);
    if (told == due || (trial.is_iwarp() && !lost && told != mirrored(due))) return;
    fail("the {} has {} instead of {}", who, numbers(told), numbers(due));
}

void expect_qp_depths(const Trial& trial, End& end, Depths told)
{
    // A device may round up to a power of two, and many cannot store a zero.
    const auto agrees = [](std::uint32_t found, std::uint32_t depth) {
        return depth == 0 || (found >= depth && found <= std::bit_ceil(depth));
    };
    const cep::QpAttributes qp = end.qp().query();
    // An iWARP driver sets the QP itself, and need not report the depths.
    if (trial.is_iwarp() && qp.max_rd_atomic == 0 && qp.max_dest_rd_atomic == 0) return;
    if (qp.state != cep::QpState::rts)
        fail("the {}'s QP is in {} instead of RTS", end.name(), name(qp.state));
    if (!agrees(qp.max_rd_atomic, told.init_depth) || !agrees(qp.max_dest_rd_atomic, told.resp_res))
        fail("the {} was told {}, but its QP has {}", end.name(), numbers(told),
             numbers({qp.max_rd_atomic, qp.max_dest_rd_atomic}));
}

/// Posts one read more than `depth` at once, so that a peer that serves fewer is found out.
void expect_reads(End& reader, End& server, std::uint32_t depth)
{
    constexpr std::size_t size = 100;
    const std::size_t count = std::min<std::size_t>(depth, 8) + 1;
    Memory& source = server.memory(count * size, ndi::Access::remote_read);
    Memory& sink = reader.memory(count * size, ndi::Access::read_sink);
    source.fill(count * size);

    const std::string what = fmt::format("the {}'s read with init_depth {}", reader.name(), depth);
    const auto post = [&](std::size_t index) {
        return reader.qp().post_read(index, sink.part(index * size, size),
                                     source.region().remote() + index * size);
    };
    if (depth == 0) {
        if (post(0) != ndi::Errc::no_read_depth) fail("{} was not refused for its depth", what);
        return;
    }
    for (std::size_t index = 0; index < count; ++index) reader.posted(post(index), what);
    for (std::size_t index = 0; index < count; ++index)
        reader.expect({index, ndi::Opcode::read, size}, what);
    expect_bytes(sink.bytes(), source.bytes(), what);
}

void negotiate(Trial& trial, Depths wish, Depths answer)
{
    const Depths offered = lowered(mirrored(lowered(wish, trial.max_depths())), trial.max_depths());
    const Depths accepted = lowered(answer, offered);

    Pair pair{trial, {.offer = {wish}}, {.offer = {answer}}};
    const Depths initiators = pair.initiator.connector().peer_data_and_depths().depths;
    const Depths acceptors = pair.acceptor.connector().peer_data_and_depths().depths;
    expect_depths(trial, pair.request.depths, offered, "request");
    expect_depths(trial, acceptors, accepted, "acceptor");
    expect_depths(trial, initiators, mirrored(accepted), "initiator");
    expect_qp_depths(trial, pair.initiator, initiators);
    expect_qp_depths(trial, pair.acceptor, acceptors);

    expect_reads(pair.initiator, pair.acceptor, initiators.init_depth);
    if (acceptors.init_depth != 0) pair.let_acceptor_send();
    expect_reads(pair.acceptor, pair.initiator, acceptors.init_depth);
}

void expect_flushed(End& end, std::uint64_t context)
{
    const std::optional<ndi::Completion> done = end.qp().completions().poll();
    if (!done) fail("the {}'s receive {} was not flushed", end.name(), context);
    if (done->context != context) fail("the {}'s receives were flushed out of order", end.name());
    if (done->status != ndi::Status::flushed) {
        fail("the {}'s receive {} was not flushed, but ended with: {}", end.name(), context,
             make_error_code(done->status).message());
    }
}

void tear_down(Trial& trial, End Pair::* leaver)
{
    constexpr std::size_t receives = 3;
    constexpr std::size_t size = 64;
    Pair pair{trial};
    pair.synchronize();
    for (End* end : {&pair.initiator, &pair.acceptor}) {
        Memory& sink = end->memory(receives * size);
        for (std::size_t index = 0; index < receives; ++index)
            end->posted(end->qp().post_receive(index, sink.part(index * size, size)), "a receive");
    }

    pair.disconnect(pair.*leaver);
    for (End* end : {&pair.initiator, &pair.acceptor}) {
        if (end->connector().is_connected()) fail("the {} is still connected", end->name());
        for (std::size_t index = 0; index < receives; ++index) expect_flushed(*end, index);
        end->posted(end->qp().post_receive(receives), "a receive after the disconnect");
        expect_flushed(*end, receives);
        if (end->qp().completions().poll()) fail("the {} has a completion too many", end->name());
    }
}

} // namespace

void try_connect(Trial& trial)
{
    const std::vector<std::byte> request = pattern(trial.info().max_private_data.request);
    const std::vector<std::byte> reply = pattern(trial.info().max_private_data.reply);
    Pair pair{trial, {.offer = {.data = request}}, {.offer = {.data = reply}}};
    expect_private_data(trial, pair.request, request, "request");
    expect_private_data(trial, pair.initiator.connector().peer_data_and_depths(), reply, "reply");
    for (End* end : {&pair.initiator, &pair.acceptor}) {
        if (!end->connector().is_connected())
            fail("the {} is not connected after the handshake", end->name());
    }
}

void try_reject(Trial& trial)
{
    ndi::Listener listener = trial.listener();
    ndi::Connector initiator = trial.connector();
    const Operation connect;
    initiator.async_connect(listener.local_address(), {}, connect.handler());

    ndi::Connector acceptor = trial.take_request(listener, initiator, connect);
    const std::vector<std::byte> data = pattern(trial.info().max_private_data.reject);
    if (!acceptor.reject(data)) fail("cannot reject: {}", acceptor.failure().message);

    const ndi::error_code error = trial.wait(connect, "the reject");
    if (!error) fail("the connect succeeded, though it was rejected");
    if (error != ndi::Errc::rejected)
        fail("the reject was reported as something else: {}", initiator.failure().message);
    expect_private_data(trial, initiator.peer_data_and_depths(), data, "reject");
}

void try_closed_port(Trial& trial)
{
    const ndi::Address closed = trial.listener().local_address(); // The listener goes at once.
    ndi::Connector initiator = trial.connector();
    const Operation connect;
    initiator.async_connect(closed, {}, connect.handler());

    const ndi::error_code error = trial.wait(connect, "the refusal");
    if (!error) fail("a connect succeeded after its listener had closed");
    const bool is_vague = !trial.info().tells_closed_port && error == ndi::Errc::rejected;
    if (error == ndi::Errc::no_listener || is_vague) return;
    fail("a closed port was reported as something else: {}", initiator.failure().message);
}

void try_depths(Trial& trial)
{
    for (const Depths wish : {Depths{8, 0}, Depths{0, 8}, Depths{2, 4}}) {
        for (const Depths answer : {Depths{}, Depths{3, 1}}) {
            with_variant(fmt::format("init_depth/resp_res {}, accepted with {}", numbers(wish),
                                     answer == Depths{} ? "the default" : numbers(answer)),
                         [&] { negotiate(trial, wish, answer); });
        }
    }
}

void try_teardown(Trial& trial)
{
    with_variant("the initiator disconnects", [&] { tear_down(trial, &Pair::initiator); });
    with_variant("the acceptor disconnects", [&] { tear_down(trial, &Pair::acceptor); });
}

} // namespace ndcm::cli::check
