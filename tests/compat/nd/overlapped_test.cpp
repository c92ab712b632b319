// How requests report, and the untidy ways in which clients end them.
#include "catch.hpp"
#include "side.hpp"

#include <ndioctl.h>
#include <uapi/ndcm.h>

#include <future>

namespace ndcm::tests {
namespace {

struct Packet {
    BOOL succeeded = FALSE;
    ULONG_PTR key = 0;
    OVERLAPPED* overlapped = nullptr;
};

Packet dequeue(HANDLE port, DWORD milliseconds = 0)
{
    Packet packet;
    DWORD bytes = 0;
    packet.succeeded =
        GetQueuedCompletionStatus(port, &bytes, &packet.key, &packet.overlapped, milliseconds);
    return packet;
}

TEST_CASE_METHOD(Side,
                 "a port that is attached late gets what pends, and cancelled requests in order")
{
    HANDLE port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, 0);
    REQUIRE(CreateIoCompletionPort(file, port, 5, 0) == port);

    std::array<OVERLAPPED, 3> notifies{};
    for (ULONG type = 0; type < 3; ++type)
        REQUIRE(cq->Notify((type + 1) % 3, &notifies.at(type)) == ND_PENDING);
    CHECK(cq->GetOverlappedResult(&notifies[0], FALSE) == ND_PENDING);
    CHECK(dequeue(port).overlapped == nullptr);
    REQUIRE(cq->CancelOverlappedRequests() == ND_SUCCESS);
    for (OVERLAPPED& notify : notifies) {
        const Packet packet = dequeue(port);
        CHECK((!packet.succeeded && packet.key == 5 && packet.overlapped == &notify));
        CHECK(region->GetOverlappedResult(&notify, FALSE) == ND_CANCELED); // Any object will do.
    }

    // A request that has already ended still pends and reports; one that fails directly does not.
    OVERLAPPED overlapped{};
    CHECK(region->Deregister(&overlapped) == ND_PENDING);
    CHECK(dequeue(port).succeeded == TRUE);
    CHECK(region->Deregister(&overlapped) == ND_INVALID_DEVICE_STATE);
    CHECK(cq->Notify(3, &overlapped) == ND_INVALID_PARAMETER);
    overlapped.hEvent = tag(reinterpret_cast<UINT_PTR>(request.hEvent) | 1);
    CHECK(region->Register(memory.data(), 1, 0, &overlapped) == ND_PENDING);
    CHECK(WaitForSingleObject(request.hEvent, 0) == WAIT_OBJECT_0);
    CHECK(dequeue(port).overlapped == nullptr);
    CloseHandle(port);
}

TEST_CASE_METHOD(Side, "a callback that is bound to the file may call the provider")
{
    struct Chain : OVERLAPPED {
        IND2MemoryRegion* region;
        int steps;
        HANDLE done;
    } chain{{}, region.get(), 0, request.hEvent};
    const auto step = [](DWORD error, DWORD, OVERLAPPED* overlapped) {
        auto& self = *static_cast<Chain*>(overlapped);
        if (error != ERROR_SUCCESS || ++self.steps == 2) {
            SetEvent(self.done);
        } else {
            self.region->Register(&self.steps, 1, 0, overlapped);
        }
    };
    ResetEvent(request.hEvent);
    REQUIRE(BindIoCompletionCallback(file, step, 0));
    REQUIRE(region->Deregister(&chain) == ND_PENDING);
    REQUIRE(WaitForSingleObject(request.hEvent, 30'000) == WAIT_OBJECT_0);
    CHECK(chain.steps == 2);
}

TEST_CASE_METHOD(Side, "a callback gets the request's own status")
{
    struct Call : OVERLAPPED {
        std::promise<DWORD> status;
    } call{};
    auto status = call.status.get_future();
    const auto report = [](DWORD given, DWORD, OVERLAPPED* overlapped) {
        std::promise{std::move(static_cast<Call*>(overlapped)->status)}.set_value(given);
    };
    REQUIRE(BindIoCompletionCallback(file, report, 0));
    REQUIRE(cq->Notify(ND_CQ_NOTIFY_ANY, &call) == ND_PENDING);
    must(cq->CancelOverlappedRequests());
    CHECK(Hr{static_cast<HRESULT>(status.get())} == ND_CANCELED);
}

TEST_CASE("a solicited notify waits for a solicited message, and one for errors for an overrun")
{
    Side a;
    Side b;
    establish(a, b);
    Request solicited;
    Request errors;
    REQUIRE(b.cq->Notify(ND_CQ_NOTIFY_ERRORS, &errors) == ND_PENDING);
    REQUIRE(b.cq->Notify(ND_CQ_NOTIFY_SOLICITED, &solicited) == ND_PENDING);
    for (const ULONG flags : {0U, ULONG{ND_OP_FLAG_SEND_AND_SOLICIT_EVENT}}) {
        CHECK(solicited.is_pending());
        must(b.qp->Receive(nullptr, nullptr, 0));
        must(a.qp->Send(nullptr, nullptr, 0, flags));
        must(a.next_result().Status);
    }
    CHECK(solicited.end() == ND_SUCCESS);
    CHECK(errors.is_pending());

    const auto deep = b.new_qp(2000);
    for (int i = 0; i < 2000; ++i) must(deep->Receive(nullptr, nullptr, 0));
    must(deep->Flush());
    CHECK(errors.end() == ND_BUFFER_OVERFLOW);
}

TEST_CASE_METHOD(Side, "a completion queue is resized with its entries, and names its processors")
{
    for (int i = 0; i < 3; ++i) must(qp->Receive(nullptr, nullptr, 0));
    must(qp->Flush());
    CHECK(cq->Resize(2) == ND_BUFFER_OVERFLOW);
    CHECK(cq->Resize(info.MaxCompletionQueueDepth + 1) == ND_INVALID_PARAMETER);
    CHECK(cq->Resize(3) == ND_SUCCESS);
    CHECK(cq->Resize(1000) == ND_SUCCESS);
    std::array<ND2_RESULT, 4> results{};
    CHECK(cq->GetResults(results.data(), 4) == 3);

    USHORT group = 9;
    KAFFINITY processors = 0;
    CHECK(cq->GetNotifyAffinity(&group, nullptr) == ND_INVALID_PARAMETER);
    CHECK(cq->GetNotifyAffinity(&group, &processors) == ND_SUCCESS);
    CHECK((group == 0 && processors != 0));
}

TEST_CASE_METHOD(Side, "a request outlives its event and its file's handle")
{
    OVERLAPPED overlapped{.hEvent = CreateEvent(nullptr, FALSE, FALSE, nullptr)};
    REQUIRE(cq->Notify(ND_CQ_NOTIFY_ANY, &overlapped) == ND_PENDING);
    REQUIRE(CloseHandle(overlapped.hEvent));
    SECTION("and is cancelled through the file")
    {
        CHECK(CancelIoEx(file, &overlapped));
    }
    SECTION("and is cancelled through its object")
    {
        REQUIRE(CloseHandle(std::exchange(file, nullptr)));
        CHECK(cq->GetOverlappedResult(&overlapped, FALSE) == ND_PENDING);
        CHECK(cq->CancelOverlappedRequests() == ND_SUCCESS);
    }
    CHECK(cq->GetOverlappedResult(&overlapped, TRUE) == ND_CANCELED);
}

TEST_CASE_METHOD(Side, "releasing a queue wakes the thread that waits on it")
{
    REQUIRE(cq->Notify(ND_CQ_NOTIFY_ANY, &request) == ND_PENDING);
    // Through another object, since no test can tell that a thread is inside a call.
    auto waiting =
        std::async(std::launch::async, [&] { return region->GetOverlappedResult(&request, TRUE); });
    CHECK(waiting.wait_for(std::chrono::milliseconds{10}) == std::future_status::timeout);
    CHECK(cq.release()->Release() == 0);
    CHECK(waiting.get() == ND_CANCELED);
    CHECK(qp->Receive(nullptr, nullptr, 0) == ND_SUCCESS);
}

TEST_CASE("the usual teardown awaits nothing, and no OVERLAPPED is touched after it", "[iwarp]")
{
    Side a;
    Side b;
    establish(a, b);
    must(a.qp->Receive(nullptr, nullptr, 0));
    REQUIRE(b.connector->NotifyDisconnect(&b.request) == ND_PENDING);

    OVERLAPPED shared{};
    REQUIRE(a.connector->Disconnect(&shared) == ND_PENDING);
    REQUIRE(a.region->Deregister(&shared) == ND_PENDING);
    a.region.reset();
    a.cq.reset();
    a.qp.reset();
    a.connector.reset();
    shared.Internal = 1234;
    a.adapter.reset();

    CHECK(b.request.end() == ND_SUCCESS);
    CHECK(b.request.end(b.connector->Disconnect(&b.request)) == ND_SUCCESS);
    CHECK(shared.Internal == 1234);
}

TEST_CASE("four threads connect, send and disconnect through one adapter and one listener")
{
    Side server;
    const Address address = server.listen();
    const auto work = [&] {
        for (int round = 0; round < 10; ++round) {
            Side client;
            Request served;
            const auto connector = server.new_connector();
            const auto qp = server.new_qp();
            must(qp->Receive(nullptr, nullptr, 0));
            const HRESULT connecting = client.connect(address);
            // The request may be another thread's.
            served.succeed(server.listener->GetConnectionRequest(connector.get(), &served));
            const HRESULT accepting = connector->Accept(qp.get(), 1, 1, nullptr, 0, &served);
            client.request.succeed(connecting);
            client.request.succeed(client.connector->CompleteConnect(&client.request));
            must(client.qp->Send(nullptr, nullptr, 0, 0));
            must(client.next_result().Status);
            client.request.succeed(client.connector->Disconnect(&client.request));
            served.succeed(accepting);
            served.succeed(connector->NotifyDisconnect(&served));
        }
    };
    std::array<std::future<void>, 4> threads;
    for (auto& thread : threads) thread = std::async(std::launch::async, work);
    for (auto& thread : threads) thread.get();

    std::array<ND2_RESULT, 41> results{};
    CHECK(server.cq->GetResults(results.data(), 41) == 40);
    CHECK(std::ranges::count(results, &server, &ND2_RESULT::QueuePairContext) == 40);
}

TEST_CASE("CreateFile opens the device, and DeviceIoControl speaks ndioctl.h to it")
{
    const auto open = [](LPCWSTR name, DWORD flags) {
        return CreateFileW(name, GENERIC_READ, 0, nullptr, OPEN_EXISTING, flags, nullptr);
    };
    CHECK(open(L"C:\\file", 0) == INVALID_HANDLE_VALUE);
    CHECK(GetLastError() == ERROR_FILE_NOT_FOUND);
    HANDLE file = open(ND_WIN32_DEVICE_NAME, 0);
    HANDLE second = open(L"\\\\.\\NETWORKDIRECT", FILE_FLAG_OVERLAPPED);
    DWORD bytes = 0;
    const auto control = [&](HANDLE on, DWORD code, auto in, auto* out,
                             OVERLAPPED* overlapped = nullptr) {
        return DeviceIoControl(on, code, &in, sizeof in, out, sizeof *out, &bytes, overlapped);
    };
    ND_RESOURCE_DESCRIPTOR made{};
    UINT64 id = 0;
    CHECK_FALSE(control(file, IOCTL_ND_PD_FREE, ND_HANDLE{ND_IOCTL_VERSION}, &made));
    REQUIRE(control(file, IOCTL_ND_PROVIDER_INIT, ND_HANDLE{ND_IOCTL_VERSION}, &made));
    REQUIRE(control(file, IOCTL_ND_PROVIDER_BIND_FILE,
                    ND_HANDLE{ND_IOCTL_VERSION, 0, reinterpret_cast<UINT_PTR>(second)}, &made));
    REQUIRE(control(file, IOCTL_ND_PROVIDER_RESOLVE_ADDRESS,
                    ND_RESOLVE_ADDRESS{ND_IOCTL_VERSION, 0, test_address().value}, &id));
    CHECK(bytes == 8);

    Request request;
    REQUIRE(control(GENERATE(true, false) ? file : second, IOCTL_ND_ADAPTER_OPEN,
                    ND_OPEN_ADAPTER{.Version = ND_IOCTL_VERSION, .AdapterId = id}, &made,
                    &request));
    CHECK(request.end() == ND_SUCCESS);
    REQUIRE(control(
        file, IOCTL_ND_CQ_CREATE,
        ND_CREATE_CQ{.Version = ND_IOCTL_VERSION, .QueueDepth = 1, .AdapterHandle = made.Handle},
        &made));
    CHECK(ndcm_cq_of(NdcmDeviceFile(file), made.Handle) != nullptr);

    CHECK_FALSE(control(second, IOCTL_ND_CQ_NOTIFY,
                        ND_CQ_NOTIFY{ND_IOCTL_VERSION, ND_CQ_NOTIFY_ANY, made.Handle}, &id,
                        &request));
    CHECK(GetLastError() == ERROR_IO_PENDING);
    CHECK(CloseHandle(second));
    CHECK(request.end() == ND_CANCELED);
    CHECK(CloseHandle(file));
    CHECK_FALSE(control(file, IOCTL_ND_PD_FREE, ND_HANDLE{ND_IOCTL_VERSION}, &made));
    CHECK(GetLastError() == ERROR_INVALID_HANDLE);
}

} // namespace
} // namespace ndcm::tests
