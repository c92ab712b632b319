#include "data_bench.hpp"

namespace ndcm::tests {
namespace {

/// `b` has a window on the middle of a region that has no remote rights of its own.
class WindowBench : public DataBench {
public:
    WindowBench()
    {
        connect();
        if (can.memory_windows) window.emplace(b.domain());
    }

    /// Where the adapter has no windows, checks that it says so.
    bool has_windows()
    {
        if (window) return true;
        CHECK(thrown_by([&] { const MemoryWindow refused{b.domain()}; }).code ==
              Errc::not_supported);
        CHECK(a.post_send(0, {}, {.invalidate = RemoteKey{1}}) == Errc::not_supported);
        return false;
    }

    RemoteAddress bind(Access access = Access::remote_read | Access::remote_write)
    {
        posted(b.post_bind(10, *window, memory.region, memory.part(100, 100), access));
        succeeds(b, 10, Opcode::bind);
        return window->remote();
    }

    void write(RemoteAddress to) { posted(a.post_write(1, message, to)); }

    void check_write_is_refused(RemoteAddress to)
    {
        write(to);
        check_refused(Status::remote_access);
        CHECK(same(memory.bytes, untouched(300)));
    }

    const Data message = pattern(100);
    Registered memory{b, untouched(300),
                      can.memory_windows ? Access::bind_windows | Access::local_write
                                         : Access::none};
    std::optional<MemoryWindow> window;
};

TEST_CASE("a window opens its part of a region, under a new key each time")
{
    WindowBench net;
    if (!net.has_windows()) return;
    const RemoteAddress first = net.bind();
    CHECK(net.memory.region.has_windows());
    CHECK(net.b.post_bind(0, *net.window, net.memory.region, net.memory.all(),
                          Access::remote_read) == Status::window_bind);

    posted(net.b.post_invalidate(11, *net.window));
    net.succeeds(net.b, 11, Opcode::invalidate);
    posted(
        net.b.post_bind(12, *net.window, net.memory.region, net.memory.part(100, 100), everything));
    CHECK(net.window->remote().key != first.key);
    net.succeeds(net.b, 12, Opcode::bind);

    Data echo(100);
    net.write(net.window->remote());
    posted(net.a.post_read(2, echo, net.window->remote()));
    net.succeeds(net.a, 1, Opcode::write);
    net.succeeds(net.a, 2, Opcode::read);
    CHECK(same(echo, net.message));
    CHECK(same(net.memory.part(100, 100).bytes, net.message));

    posted(net.b.post_invalidate(13, *net.window));
    net.succeeds(net.b, 13, Opcode::invalidate);
    CHECK(!net.memory.region.has_windows());
}

TEST_CASE("a window's key is dead however the window was closed")
{
    WindowBench net;
    if (!net.has_windows()) return;
    const RemoteAddress stale = net.bind();
    const std::string how = GENERATE("invalidate", "peer", "window goes", "region goes");
    CAPTURE(how);

    if (how == "invalidate") {
        posted(net.b.post_invalidate(11, *net.window));
        net.succeeds(net.b, 11, Opcode::invalidate);
    }
    if (how == "peer") {
        posted(net.b.post_receive(11));
        posted(net.a.post_send(2, {}, {.silent = true, .invalidate = stale.key}));
        CHECK(net.succeeds(net.b, 11, Opcode::receive).invalidated == stale.key);
        CHECK(net.bind().key != stale.key);
    }
    if (how == "window goes") net.window.reset();
    if (how == "region goes") net.memory.region = {};
    net.check_write_is_refused(stale);
}

TEST_CASE("a window whose invalidate is stuck cannot move on, and still closes with its region")
{
    WindowBench net;
    if (!net.has_windows()) return;
    const RemoteAddress stale = net.bind();
    Registered other{net.b, Data(100), Access::bind_windows};
    posted(net.b.post_send(11)); // The peer has no receive.
    posted(net.b.post_invalidate(12, *net.window));
    CHECK(net.b.post_bind(13, *net.window, other.region, other.all(), everything) ==
          Status::window_bind);
    CHECK(net.memory.region.has_windows());
    net.memory.region = {};
    net.check_write_is_refused(stale);
}

TEST_CASE("a window has its own rights and bounds")
{
    WindowBench net;
    if (!net.has_windows()) return;
    if (GENERATE(true, false)) return net.check_write_is_refused(net.bind(Access::remote_read));
    net.check_write_is_refused(net.bind() + 1);
}

TEST_CASE("a peer cannot read its window's neighbours in the region")
{
    WindowBench net;
    if (!net.has_windows()) return;
    RemoteAddress outside = net.bind();
    outside.address = GENERATE(true, false) ? outside.address - 1 : outside.address + 100;
    Data stolen(1);
    posted(net.a.post_read(1, stolen, outside));
    net.check_refused(Status::remote_access);
    CHECK(same(stolen, Data(1)));
}

TEST_CASE("a window that is bound again has its new bounds, and none of the old")
{
    WindowBench net;
    if (!net.has_windows()) return;
    const auto rebind = [&](MutableBuffer part) {
        posted(net.b.post_invalidate(11, *net.window));
        net.succeeds(net.b, 11, Opcode::invalidate);
        posted(net.b.post_bind(12, *net.window, net.memory.region, part, everything));
        net.succeeds(net.b, 12, Opcode::bind);
    };
    net.bind();
    rebind(net.memory.all());
    Data echo(300);
    posted(net.a.post_read(1, echo, net.window->remote()));
    net.succeeds(net.a, 1, Opcode::read);
    CHECK(same(echo, untouched(300)));

    rebind(net.memory.part(0, 100));
    net.check_write_is_refused(net.window->remote() + 100);
}

TEST_CASE("a bind that cannot work is refused by the call, and the QP goes on")
{
    WindowBench net;
    if (!net.has_windows()) return;
    MemoryWindow& window = *net.window;
    Registered plain{net.b, Data(100), everything};
    MemoryWindow foreign{ProtectionDomain{net.adapter}};
    const auto bind = [&](MemoryWindow& which, const MemoryRegion& region, ConstBuffer part) {
        return net.b.post_bind(0, which, region, part, Access::remote_read);
    };

    CHECK(bind(window, plain.region, plain.all()) == Status::window_bind);
    CHECK(bind(window, net.memory.region, plain.all()) == Status::window_bind);
    CHECK(bind(window, net.memory.region, {}) == Status::window_bind);
    CHECK(bind(window, MemoryRegion{}, net.memory.all()) == Status::window_bind);
    CHECK(bind(foreign, net.memory.region, net.memory.all()) == Status::window_bind);
    CHECK(net.b.post_invalidate(0, window) == Status::window_bind);
    net.bind();
}

TEST_CASE("a window outlives its connection, and serves the next")
{
    WindowBench net;
    if (!net.has_windows()) return;
    net.bind();
    net.client = Connector{net.executor};
    net.server = {};
    net.a = QueuePair{net.adapter};
    net.b = QueuePair{net.adapter};
    CHECK(!net.memory.region.has_windows());

    net.connect();
    net.write(net.bind());
    net.succeeds(net.a, 1, Opcode::write);
}

} // namespace
} // namespace ndcm::tests
