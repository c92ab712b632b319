// NetworkDirect and Win32 across fork() and exit().
#include "catch.hpp"
#include "forked.hpp"
#include "side.hpp"

#include <uapi/device.h>

#include <atomic>
#include <thread>

namespace ndcm::tests {
namespace {

bool names_fork(HRESULT status)
{
    return status == ND_INVALID_HANDLE &&
           std::string_view{ndcm_last_error()}.find("fork()") != std::string_view::npos;
}

void post_receive(Side& to)
{
    const ND2_SGE piece = to.piece(0, 8);
    must(to.qp->Receive(nullptr, &piece, 1));
}

void send_one(Side& from)
{
    const ND2_SGE piece = from.piece(0, 8);
    must(from.qp->Send(nullptr, &piece, 1, 0));
    must(from.next_result().Status);
}

void pass_message(Side& from, Side& to)
{
    post_receive(to);
    send_one(from);
    expect(to.next_result().BytesTransferred == 8);
}

void use_an_adapter_anew()
{
    Side active;
    Side passive;
    establish(active, passive);
    pass_message(active, passive);
}

/// Has the pool call a routine for a request on `side`, whose file is bound to it.
void await_callback(Side& side)
{
    struct Called : OVERLAPPED {
        HANDLE done = CreateEvent(nullptr, FALSE, FALSE, nullptr);
    } called{};
    BindIoCompletionCallback( // Refused if it is bound already.
        side.file, [](DWORD, DWORD, OVERLAPPED* it) { SetEvent(static_cast<Called*>(it)->done); },
        0);
    expect(side.cq->Notify(ND_CQ_NOTIFY_ANY, &called) == ND_PENDING);
    must(side.cq->CancelOverlappedRequests());
    expect(WaitForSingleObject(called.done, 10'000) == WAIT_OBJECT_0);
    CloseHandle(called.done);
}

HANDLE periodic_timer()
{
    HANDLE timer = CreateWaitableTimer(nullptr, FALSE, nullptr);
    const LARGE_INTEGER due{.QuadPart = -1};
    expect(SetWaitableTimer(timer, &due, 2, nullptr, nullptr, FALSE) != FALSE);
    expect(WaitForSingleObject(timer, 10'000) == WAIT_OBJECT_0);
    return timer;
}

TEST_CASE("a child's calls on inherited ND objects name fork, and the parent notices nothing")
{
    auto active = std::make_unique<Side>();
    auto passive = std::make_unique<Side>();
    establish(*active, *passive);
    Request pending;
    REQUIRE(Hr{passive->connector->NotifyDisconnect(&pending)} == ND_PENDING);

    CHECK(in_child([&] {
              expect(pending.end() == ND_INVALID_HANDLE);
              const ND2_SGE piece = active->piece(0, 8);
              expect(names_fork(active->qp->Send(nullptr, &piece, 1, 0)));
              expect(names_fork(active->connector->Disconnect(&active->request)));
              expect(names_fork(active->cq->Notify(ND_CQ_NOTIFY_ANY, &active->request)));
              use_an_adapter_anew();
              active.reset();
              passive.reset();
              use_an_adapter_anew();
          }) == "ok");

    pass_message(*active, *passive);
    pass_message(*passive, *active);
    CHECK(pending.is_pending());
    must(passive->connector->CancelOverlappedRequests());
}

TEST_CASE("a child has timers, callbacks and events though the parent's threads were using them")
{
    Side side;
    await_callback(side);
    HANDLE timer = periodic_timer();
    HANDLE contested = CreateEvent(nullptr, FALSE, FALSE, nullptr);
    HANDLE busy = CreateEvent(nullptr, FALSE, FALSE, nullptr);
    std::atomic<bool> is_over = false;
    std::thread waiter{[&] { WaitForSingleObject(contested, INFINITE); }};
    std::thread spinner{[&] {
        for (ND2_RESULT result{}; !is_over; SetEvent(busy)) side.cq->GetResults(&result, 1);
    }};
    WaitForSingleObject(busy, INFINITE);

    for (int i = 0; i < 10; ++i) {
        CHECK(in_child([&] {
                  // The waiter was not copied, so it must not take the signal.
                  SetEvent(contested);
                  expect(WaitForSingleObject(contested, 0) == WAIT_OBJECT_0);
                  expect(WaitForSingleObject(timer, 10'000) == WAIT_OBJECT_0);
                  expect(WaitForSingleObject(timer, 10'000) == WAIT_OBJECT_0); // It is periodic.
                  Side own;
                  await_callback(own);
              }) == "ok");
    }
    is_over = true;
    SetEvent(contested);
    waiter.join();
    spinner.join();
    await_callback(side);
    for (HANDLE handle : {timer, contested, busy}) CloseHandle(handle);
}

TEST_CASE("a child can poll a version 1 queue that a thread of the parent was polling")
{
    const Address address = test_address();
    const auto adapter = made<INDAdapter, INDAdapter>(
        [&](auto out) { return NdOpenV1Adapter(address.get(), address.size, out); });
    const auto cq = made<INDCompletionQueue, INDCompletionQueue>(
        [&](auto out) { return adapter->CreateCompletionQueue(8, out); });
    const auto poll = [&] {
        ND_RESULT* result = nullptr;
        return cq->GetResults(&result, 1);
    };
    const std::jthread poller{[&](const std::stop_token& stop) {
        while (!stop.stop_requested()) poll();
    }};
    for (int i = 0; i < 10; ++i) CHECK(in_child([&] { expect(poll() == 0); }) == "ok");
}

TEST_CASE("an ND listener that is carried into a daemon serves")
{
    const Forked background{[](const Forked& self) {
        Side server;
        const USHORT port = server.listen().port();
        Side calling_back;
        await_callback(calling_back);
        Forked::become_daemon();
        self.send(port);

        server.qp = server.new_qp();
        post_receive(server);
        server.await_request();
        server.request.succeed(server.accept());
        expect(server.next_result().BytesTransferred == 8);
        await_callback(calling_back);

        // A file that is opened now joins the inherited session.
        CloseHandle(server.file);
        must(server.adapter->CreateOverlappedFile(&server.file));
        server.cq = server.new_cq(4);
        await_callback(server);
        use_an_adapter_anew();
    }};

    Side client;
    client.request.succeed(client.connect(test_address().with_port(background.receive())));
    client.request.succeed(client.connector->CompleteConnect(&client.request));
    send_one(client);
    CHECK(background.verdict() == "ok");
}

TEST_CASE("exit() waits for no callback, and ends the process cleanly with ND objects in use")
{
    CHECK(in_child([] {
              static Side& side = *std::make_unique<Side>().release();
              static HANDLE entered = CreateEvent(nullptr, FALSE, FALSE, nullptr);
              static OVERLAPPED overlapped{};
              const auto never_return = [](DWORD, DWORD, OVERLAPPED*) {
                  SetEvent(entered);
                  for (ND2_RESULT result{};;) side.cq->GetResults(&result, 1);
              };
              expect(BindIoCompletionCallback(side.file, never_return, 0) != FALSE);
              expect(side.cq->Notify(ND_CQ_NOTIFY_ANY, &overlapped) == ND_PENDING);
              must(side.cq->CancelOverlappedRequests());
              WaitForSingleObject(entered, INFINITE);
              periodic_timer();
          }) == "ok");
}

} // namespace
} // namespace ndcm::tests
