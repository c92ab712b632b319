// An adapter's events.
#include "../models/control.hpp"
#include "data_bench.hpp"

#include <ndi/adapter_monitor.hpp>
#include <ndi/context.hpp>
#include <ndi/native.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>

namespace ndcm::tests {
namespace {

using EventKind = AdapterEvent::Kind;

AdapterEvent next_event(Bench& net, AdapterMonitor& monitor)
{
    const Outcome<AdapterEvent> next;
    monitor.async_next(next);
    REQUIRE(net.await(next) == error_code{});
    return next.value();
}

void run_ip(const std::string& arguments)
{
    REQUIRE(std::system(("ip " + arguments).c_str()) == 0);
}

TEST_CASE("a monitor's wait can be cancelled, and only a wait keeps the context running")
{
    Bench net;
    net.listener.close();
    std::optional<AdapterMonitor> monitor{net.adapter};
    CHECK(net.runs_out_of_work());

    const Outcome<AdapterEvent> first;
    monitor->async_next(first);
    net.io.restart();
    net.io.poll();
    CHECK((!first.done() && !net.io.stopped()));
    monitor->cancel();
    CHECK(net.await(first) == aborted);

    const Outcome<AdapterEvent> second;
    monitor->async_next(second);
    monitor.reset();
    CHECK(net.await(second) == aborted);
    CHECK(net.runs_out_of_work());
}

TEST_CASE("each monitor hears of a removal, which is its last event", "[roce]")
{
    Bench net;
    std::array monitors{AdapterMonitor{net.adapter}, AdapterMonitor{net.adapter}};
    set_faults(net.executor, {.removal = Faults::Period{}});
    for (AdapterMonitor& monitor : monitors) {
        CHECK(next_event(net, monitor).kind == EventKind::removed);
        const Outcome<AdapterEvent> after;
        monitor.async_next(after);
        CHECK(net.await(after) == Errc::device_removed);
    }
    CHECK(thrown_by([&] { const AdapterMonitor late{net.adapter}; }).code == Errc::device_removed);
}

// Run only when named, as it changes the interface that has the test's IPv4 address.
TEST_CASE("an event whose wait is cancelled just before its handler goes to the next", "[roce]")
{
    Bench net;
    AdapterMonitor monitor{net.adapter};
    AdapterMonitor other{net.adapter};
    set_faults(net.executor, {.removal = Faults::Period{}});
    next_event(net, other);

    asio::cancellation_signal signal;
    const Outcome<AdapterEvent> late;
    monitor.async_next(asio::bind_cancellation_slot(signal.slot(), late));
    signal.emit(asio::cancellation_type::terminal);
    CHECK(net.await(late) == aborted);
    CHECK(next_event(net, monitor).kind == EventKind::removed);
}

TEST_CASE("a monitor hears of the port and of the address", "[.interface]")
{
    Bench net;
    AdapterMonitor monitor{net.adapter};
    const std::string& interface = net.info.interface;
    const auto next = [&] { // A device also reports that its GID table has changed.
        for (;;) {
            AdapterEvent event = next_event(net, monitor);
            if (event.kind != EventKind::native) return event;
        }
    };

    run_ip("link set " + interface + " down");
    const AdapterEvent down = next();
    CHECK(down.kind == EventKind::port_down);
    CHECK_THAT(down.message, mentions("is down"));
    run_ip("link set " + interface + " up");
    CHECK(next().kind == EventKind::port_up);

    const std::string address = test_address().host() + "/24 dev " + interface;
    run_ip("address delete " + address);
    const AdapterEvent gone = next();
    CHECK(gone.kind == EventKind::address_changed);
    CHECK_THAT(gone.message, mentions("no longer"));
    run_ip("address add " + address);
    const AdapterEvent back = next();
    CHECK(back.kind == EventKind::address_changed);
    CHECK_THAT(back.message, mentions(interface));
}

TEST_CASE("the limit of the caller's own shared queue reaches the monitor", "[rdmacm]")
{
    DataBench net;
    AdapterMonitor monitor{net.adapter};
    ibv_pd* pd = native::handle(net.b.domain());
    const std::shared_ptr<ibv_cq> cq{ibv_create_cq(pd->context, 4, nullptr, nullptr, 0),
                                     ibv_destroy_cq};
    ibv_srq_init_attr sizes{.attr = {.max_wr = 4, .max_sge = 1}};
    const std::shared_ptr<ibv_srq> srq{ibv_create_srq(pd, &sizes), ibv_destroy_srq};
    ibv_qp_init_attr wanted{.send_cq = cq.get(),
                            .recv_cq = cq.get(),
                            .srq = srq.get(),
                            .cap = {1, 0, 1, 0},
                            .qp_type = IBV_QPT_RC};
    const std::shared_ptr<ibv_qp> qp{ibv_create_qp(pd, &wanted), ibv_destroy_qp};

    ibv_sge nothing{};
    ibv_recv_wr receive{.sg_list = &nothing, .num_sge = 1};
    ibv_recv_wr* refused = nullptr;
    for (int count = 0; count < 2; ++count)
        REQUIRE(ibv_post_srq_recv(srq.get(), &receive, &refused) == 0);
    ibv_srq_attr limit{.srq_limit = 2};
    REQUIRE(ibv_modify_srq(srq.get(), &limit, IBV_SRQ_LIMIT) == 0);

    net.client.attach(net.a);
    net.send_request();
    native::attach(net.server, *qp);
    net.send_reply();
    net.complete();
    posted(net.a.post_send(1));

    const AdapterEvent event = next_event(net, monitor);
    REQUIRE(event.kind == EventKind::native);
    CHECK(event.native->event_type == IBV_EVENT_SRQ_LIMIT_REACHED);
    CHECK(event.native->element.srq == srq.get());
    net.server = {};
}

TEST_CASE("a monitor hears of a move and of its own port, but not of ndcm's objects", "[.mlx5]")
{
    DataBench net;
    AdapterMonitor monitor{net.adapter};
    NDCM_MODEL(change_address)();
    CHECK(next_event(net, monitor).kind == EventKind::address_changed);

    NDCM_MODEL(raise_event)
    (native::handle(net.adapter), {{.qp = native::handle(net.a)}, IBV_EVENT_SQ_DRAINED});
    NDCM_MODEL(raise_port_event)(IBV_EVENT_PORT_ERR, 2);
    NDCM_MODEL(raise_port_event)(IBV_EVENT_LID_CHANGE, 1);
    NDCM_MODEL(raise_port_event)(IBV_EVENT_PORT_ERR, 1);
    const AdapterEvent first = next_event(net, monitor);
    CHECK((first.native && first.native->event_type == IBV_EVENT_LID_CHANGE));
    CHECK(next_event(net, monitor).kind == EventKind::port_down);
}

TEST_CASE("a monitor that is full drops the oldest events, and says how many", "[.mlx5]")
{
    Bench net;
    AdapterMonitor full{net.adapter};
    for (std::size_t count = 0; count < AdapterMonitor::capacity + 3; ++count)
        NDCM_MODEL(raise_port_event)(IBV_EVENT_SM_CHANGE, 1);
    AdapterMonitor other{net.adapter};
    next_event(net, other); // The device's events are read all at once.
    CHECK(next_event(net, full).missed == 3);
    CHECK(next_event(net, full).missed == 0);
}

TEST_CASE("on-demand paging is chosen before rdmacm is used, or not at all", "[.mlx5]")
{
    const DataBench net;
    CHECK(net.can.unregistered == Unregistered::copied);
    CHECK(thrown_by([&] { set_on_demand_paging(net.executor, true); }).code == Errc::wrong_state);

    asio::io_context other;
    set_on_demand_paging(other.get_executor(), true);
    CHECK(Adapter{other.get_executor(), test_address()}.info().can.unregistered ==
          Unregistered::on_demand);
}

} // namespace
} // namespace ndcm::tests
