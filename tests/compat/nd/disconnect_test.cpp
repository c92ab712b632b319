// What the peer's disconnect does to the requests of this side.
#include "catch.hpp"
#include "side.hpp"

namespace ndcm::tests {
namespace {

constexpr UINT_PTR receives = 3;

/// `b` has receives posted, and `a` will go.
struct Leaving {
    Leaving()
    {
        for (UINT_PTR i = 1; i <= receives; ++i) must(b.qp->Receive(tag(i), nullptr, 0));
        establish(a, b);
    }

    void watch() { REQUIRE(b.connector->NotifyDisconnect(&watcher) == ND_PENDING); }
    void leave() { a.request.succeed(a.connector->Disconnect(&a.request)); }

    void check_nothing_completed() const
    {
        ND2_RESULT none;
        CHECK(b.cq->GetResults(&none, 1) == 0);
    }

    void check_cancelled(UINT_PTR first = 1, UINT_PTR last = receives)
    {
        for (UINT_PTR i = first; i <= last; ++i) {
            const ND2_RESULT result = b.next_result();
            CHECK(Hr{result.Status} == ND_CANCELED);
            CHECK(result.RequestContext == tag(i));
        }
        check_nothing_completed();
    }

    Request watcher;
    Request notified;
    Side a;
    Side b;
};

TEST_CASE_METHOD(Leaving,
                 "a side that waits for the disconnect has nothing cancelled until it acts",
                 "[iwarp]")
{
    watch();
    REQUIRE(b.cq->Notify(ND_CQ_NOTIFY_ANY, &notified) == ND_PENDING);
    GENERATE(true, false) ? leave() : a.connector.reset();
    watcher.succeed();
    must(b.qp->Receive(tag(receives + 1), nullptr, 0));
    check_nothing_completed();
    CHECK(notified.is_pending());

    SECTION("by Disconnect")
    {
        CHECK(b.request.end(b.connector->Disconnect(&b.request)) == ND_SUCCESS);
    }
    SECTION("by Flush")
    {
        CHECK(b.qp->Flush() == ND_SUCCESS);
    }
    SECTION("by releasing the connector")
    {
        CHECK(b.connector.release()->Release() == 0);
    }
    SECTION("by releasing the queue pair")
    {
        CHECK(b.qp.release()->Release() == 0);
    }
    notified.succeed();
    check_cancelled(1, receives + 1);
}

TEST_CASE_METHOD(Leaving, "a side that does not wait for the disconnect has its requests cancelled",
                 "[iwarp]")
{
    if (GENERATE(false, true)) {
        watch();
        must(b.connector->CancelOverlappedRequests());
    }
    leave();
    check_cancelled();
}

TEST_CASE_METHOD(Leaving,
                 "nothing is held for a queue pair that was released before the disconnect")
{
    const bool watches_first = GENERATE(true, false);
    if (watches_first) watch();
    b.qp.reset();
    if (!watches_first) watch();
    leave();
    check_cancelled();
}

TEST_CASE_METHOD(Leaving, "a wait that starts after the disconnect holds nothing back")
{
    leave();
    check_cancelled();
    watch();
    watcher.succeed();
    must(b.qp->Receive(tag(1), nullptr, 0));
    check_cancelled(1, 1);
}

TEST_CASE_METHOD(Leaving, "what arrived before a disconnect is not held back")
{
    watch();
    must(a.qp->Send(nullptr, nullptr, 0, 0));
    must(a.next_result().Status);
    leave();
    watcher.succeed();
    CHECK(Hr{b.next_result().Status} == ND_SUCCESS);
    check_nothing_completed();
    must(b.qp->Flush());
    check_cancelled(2);
}

TEST_CASE_METHOD(Leaving, "a request that fails cancels the others, though its side waits")
{
    watch();
    const ND2_SGE source = b.piece(0, 8);
    must(b.qp->Write(nullptr, &source, 1, a.remote(a.memory.size() - 1), a.region->GetRemoteToken(),
                     0));
    watcher.succeed();
    std::vector<HRESULT> statuses;
    for (UINT_PTR i = 0; i <= receives; ++i) statuses.push_back(b.next_result().Status);
    CHECK(std::ranges::count(statuses, ND_ACCESS_VIOLATION) == 1);
    CHECK(std::ranges::count(statuses, ND_CANCELED) == receives);
}

TEST_CASE_METHOD(Leaving, "requests that are held back keep their places in the queue pair")
{
    watch();
    leave();
    watcher.succeed();
    const bool sends = GENERATE(false, true);
    UINT_PTR posted = receives;
    HRESULT status = ND_SUCCESS;
    for (; status == ND_SUCCESS && posted < 1000; ++posted)
        status = sends ? b.qp->Send(nullptr, nullptr, 0, 0) : b.qp->Receive(nullptr, nullptr, 0);
    REQUIRE(Hr{status} == ND_NO_MORE_ENTRIES);
    CHECK(posted > 64);

    must(b.qp->Flush());
    while (--posted != 0) CHECK(Hr{b.next_result().Status} == ND_CANCELED);
    check_nothing_completed();
}

} // namespace
} // namespace ndcm::tests
