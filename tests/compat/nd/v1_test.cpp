// Version 1, against itself and against version 2.
#include "catch.hpp"
#include "held_registration.hpp"
#include "side.hpp"

namespace ndcm::tests {
namespace {

/// Version 1's objects. Its endpoint serves 2 reads and issues 8.
struct Old {
    Old()
    {
        request.succeed(adapter->RegisterMemory(memory.data(), memory.size(), &request, &region));
    }

    Ref<INDConnector> new_connector() const
    {
        return made<INDConnector, INDConnector>(
            [&](auto out) { return adapter->CreateConnector(out); });
    }

    Address listen()
    {
        USHORT port = 0;
        listener = made<INDListen, INDListen>(
            [&](auto out) { return adapter->Listen(0, IPPROTO_TCP, 0, &port, out); });
        return address.with_port(port);
    }

    HRESULT connect(const Address& peer, std::string_view data = {}, USHORT port = 0)
    {
        return connector->Connect(endpoint.get(), peer.get(), peer.size, IPPROTO_TCP, port,
                                  data.data(), data.size(), &request);
    }

    ND_SGE piece(std::size_t offset, SIZE_T length) { return {&memory[offset], length, region}; }

    ND_RESULT* next_result() const
    {
        ND_RESULT* result = nullptr;
        for (Request notified; cq->GetResults(&result, 1) == 0;)
            notified.succeed(cq->Notify(ND_CQ_NOTIFY_ANY, &notified));
        return result;
    }

    void completes(const ND_RESULT& result, SIZE_T bytes, HRESULT status = ND_SUCCESS) const
    {
        REQUIRE(next_result() == &result);
        CHECK(Hr{result.Status} == status);
        CHECK(result.BytesTransferred == bytes);
    }

    Address address = test_address();
    std::vector<char> memory = std::vector<char>(4096);
    Request request;
    ND_MR_HANDLE region = nullptr;
    SIZE_T max_inline = 0;
    Ref<INDAdapter> adapter = made<INDAdapter, INDAdapter>(
        [&](auto out) { return NdOpenV1Adapter(address.get(), address.size, out); });
    Ref<INDCompletionQueue> cq = made<INDCompletionQueue, INDCompletionQueue>(
        [&](auto out) { return adapter->CreateCompletionQueue(64, out); });
    Ref<INDConnector> connector = new_connector();
    Ref<INDEndpoint> endpoint = made<INDEndpoint, INDEndpoint>([&](auto out) {
        return connector->CreateEndpoint(cq.get(), cq.get(), 16, 16, 2, 2, 2, 8, &max_inline, out);
    });
    Ref<INDListen> listener;
};

struct OldPair {
    OldPair()
    {
        const HRESULT connecting = a.connect(b.listen());
        b.request.succeed(b.listener->GetConnectionRequest(b.connector.get(), &b.request));
        const HRESULT accepting = b.connector->Accept(b.endpoint.get(), nullptr, 0, &b.request);
        a.request.succeed(connecting);
        a.request.succeed(a.connector->CompleteConnect(&a.request));
        b.request.succeed(accepting);
    }

    Old a;
    Old b;
    ND_RESULT first{};
    ND_RESULT second{};
    ND_RESULT third{};
};

std::tuple<SIZE_T, SIZE_T, std::string> connection_data(INDConnector& connector)
{
    SIZE_T inbound = 99;
    SIZE_T outbound = 99;
    std::array<char, 200> data{};
    SIZE_T size = 1;
    CHECK(connector.GetConnectionData(&inbound, &outbound, data.data(), &size) ==
          ND_BUFFER_OVERFLOW);
    CHECK(inbound != 99);
    must(connector.GetConnectionData(nullptr, nullptr, data.data(), &size));
    return {inbound, outbound, data.data()};
}

TEST_CASE("v1 connects to v2, from a port of its choice")
{
    Old a;
    Side b;
    const Address source = Side{}.listen();
    const Address server = b.listen();
    REQUIRE(a.connect(server, "hello", source.port()) == ND_PENDING);
    b.await_request();
    CHECK(b.peer_data().starts_with("hello"));
    CHECK(b.read_limits() == std::pair<ULONG, ULONG>{8, 2});
    const ND2_SGE sink = b.piece(0, 64);
    must(b.qp->Receive(nullptr, &sink, 1));
    REQUIRE(b.accept(4, 16, "welcome") == ND_PENDING);

    SIZE_T size = 9;
    CHECK(a.connector->GetOverlappedResult(&a.request, &size, TRUE) == ND_SUCCESS);
    CHECK(size == 0);
    CHECK(connection_data(*a.connector) == std::tuple{2, 4, "welcome"});
    a.request.succeed(a.connector->CompleteConnect(&a.request));

    Address seen;
    CHECK(a.connector->GetLocalAddress(seen.out(), &size) == ND_BUFFER_OVERFLOW);
    must(a.connector->GetLocalAddress(seen.out(), &size));
    CHECK(seen.port() == source.port());
    must(a.connector->GetPeerAddress(seen.out(), &size));
    CHECK(seen.port() == server.port());

    ND_RESULT sent{};
    const ND_SGE source_piece = a.piece(0, 5);
    must(a.endpoint->Send(&sent, &source_piece, 1, 0));
    a.completes(sent, 5);
    CHECK(b.next_result().BytesTransferred == 5);

    Request notified;
    REQUIRE(a.connector->NotifyDisconnect(&notified) == ND_PENDING);
    a.request.succeed(a.connector->Disconnect(&a.request));
    CHECK(notified.end() == ND_CANCELED);
}

TEST_CASE("v2 connects to v1, is refused, and then reads its window")
{
    Side a;
    Old b;
    const Address server = b.listen();
    auto refusing = b.new_connector();
    REQUIRE(a.connect(server) == ND_PENDING);
    b.request.succeed(b.listener->GetConnectionRequest(refusing.get(), &b.request));
    CHECK(refusing->Accept(b.endpoint.get(), nullptr, 0, &b.request) == ND_INVALID_PARAMETER_1);
    CHECK(refusing->Reject(b.memory.data(), 149) == ND_BUFFER_OVERFLOW);
    CHECK(refusing->Reject("no", 2) == ND_SUCCESS);
    CHECK(a.request.end() == ND_CONNECTION_REFUSED);

    REQUIRE(a.connect(server, 4, 16, "hello") == ND_PENDING);
    b.request.succeed(b.listener->GetConnectionRequest(b.connector.get(), &b.request));
    CHECK(connection_data(*b.connector) == std::tuple{16, 4, "hello"});
    CHECK(b.connector->Accept(b.endpoint.get(), b.memory.data(), 149, &b.request) ==
          ND_BUFFER_OVERFLOW);
    REQUIRE(b.connector->Accept(b.endpoint.get(), nullptr, 0, &b.request) == ND_PENDING);
    a.request.succeed();
    CHECK(a.read_limits() == std::pair<ULONG, ULONG>{4, 2});
    a.request.succeed(a.connector->CompleteConnect(&a.request));
    b.request.succeed();

    const auto window = made<INDMemoryWindow, INDMemoryWindow>(
        [&](auto out) { return b.adapter->CreateMemoryWindow(nullptr, out); });
    ND_RESULT bound{};
    ND_MW_DESCRIPTOR descriptor{};
    b.memory[10] = 'v';
    must(b.endpoint->Bind(&bound, b.region, window.get(), &b.memory[10], 20, ND_OP_FLAG_ALLOW_READ,
                          &descriptor));
    REQUIRE(b.next_result() == &bound);
    CHECK(ntohll(descriptor.Length) == 20);
    const ND2_SGE sink = a.piece(0, 20);
    must(a.qp->Read(nullptr, &sink, 1, ntohll(descriptor.Base), descriptor.Token, 0));
    must(a.next_result().Status);
    CHECK(a.memory[0] == 'v');
}

TEST_CASE_METHOD(OldPair, "v1 moves data by offset, and reports a window that the peer closed")
{
    ND_RESULT closed{ND_UNSUCCESSFUL};
    ND_MW_DESCRIPTOR remote{};
    const auto window = made<INDMemoryWindow, INDMemoryWindow>(
        [&](auto out) { return b.adapter->CreateMemoryWindow(&closed, out); });
    const auto bind = [&] {
        must(b.endpoint->Bind(&first, b.region, window.get(), &b.memory[100], 100,
                              ND_OP_FLAG_ALLOW_READ | ND_OP_FLAG_ALLOW_WRITE, &remote));
        REQUIRE(b.next_result() == &first);
    };
    bind();
    CHECK(b.adapter->DeregisterMemory(b.region, &b.request) == ND_DEVICE_BUSY);
    must(b.endpoint->Invalidate(&first, window.get(), 0));
    b.completes(first, 0);
    bind();

    std::string text = "old";
    const std::array mixed{ND_SGE{text.data(), 3, nullptr}, a.piece(0, 1)};
    const ND_SGE sink = a.piece(10, 4);
    a.memory[0] = '!';
    must(b.endpoint->Receive(&first, nullptr, 0));
    a.endpoint->StartRequestBatch();
    must(a.endpoint->Write(nullptr, mixed.data(), 2, &remote, 7, ND_OP_FLAG_SILENT_SUCCESS));
    must(a.endpoint->Read(&second, &sink, 1, &remote, 7, 0));
    must(a.endpoint->SendAndInvalidate(&third, nullptr, 0, &remote, ND_OP_FLAG_READ_FENCE));
    a.endpoint->SubmitRequestBatch();
    a.completes(second, 4);
    a.completes(third, 0);
    CHECK(&b.memory[107] == std::string{"old!"});
    CHECK(&a.memory[10] == std::string{"old!"});

    b.completes(closed, 0);
    b.request.succeed(b.cq->Notify(ND_CQ_NOTIFY_ANY, &b.request));
    b.completes(first, 0);
    CHECK(b.request.end(b.adapter->DeregisterMemory(b.region, &b.request)) == ND_SUCCESS);
    CHECK(b.adapter->DeregisterMemory(b.region, &b.request) == ND_INVALID_HANDLE);
    must(a.endpoint->Read(&second, &sink, 1, &remote, 7, 0));
    a.completes(second, 0, ND_ACCESS_VIOLATION);
}

TEST_CASE_METHOD(OldPair, "v1's regions last as long as an endpoint does")
{
    const ND_SGE sink = b.piece(0, 8);
    const ND_SGE source = a.piece(0, 8);
    must(b.endpoint->Receive(&first, &sink, 1));
    a.adapter.reset();
    b.adapter.reset();
    must(a.endpoint->Send(&second, &source, 1, 0));
    b.completes(first, 8);
}

TEST_CASE_METHOD(OldPair, "v1 has nothing cancelled by a disconnect that it waits for")
{
    must(b.endpoint->Receive(&first, nullptr, 0));
    REQUIRE(b.connector->NotifyDisconnect(&b.request) == ND_PENDING);
    a.request.succeed(a.connector->Disconnect(&a.request));
    b.request.succeed();
    ND_RESULT* none = nullptr;
    CHECK(b.cq->GetResults(&none, 1) == 0);
    b.request.succeed(b.connector->Disconnect(&b.request));
    b.completes(first, 0, ND_CANCELED);
}

TEST_CASE_METHOD(OldPair, "v1 refuses bad posts, flushes, and has its own word for a timeout")
{
    const ND_MW_DESCRIPTOR remote{};
    ND_MW_DESCRIPTOR descriptor{};
    const ND_SGE unregistered{a.memory.data(), a.max_inline + 1, nullptr};
    const std::vector many(100, a.piece(0, 1));
    INDEndpoint& endpoint = *a.endpoint;
    CHECK(endpoint.Send(nullptr, nullptr, 0, 0) == ND_INVALID_PARAMETER_1);
    CHECK(endpoint.Send(&first, &unregistered, 1, 0) == ND_BUFFER_OVERFLOW);
    CHECK(endpoint.Send(&first, many.data(), many.size(), 0) == ND_DATA_OVERRUN);
    CHECK(endpoint.SendAndInvalidate(&first, nullptr, 0, nullptr, 0) == ND_INVALID_PARAMETER_4);
    CHECK(endpoint.Receive(&first, &unregistered, 1) == ND_ACCESS_VIOLATION);
    CHECK(endpoint.Read(&first, nullptr, 1, &remote, 0, 0) == ND_INVALID_PARAMETER);
    CHECK(endpoint.Write(&first, nullptr, 0, nullptr, 0, 0) == ND_INVALID_PARAMETER_4);
    CHECK(endpoint.Bind(&first, a.region, nullptr, a.memory.data(), 1, 0, &descriptor) ==
          ND_INVALID_PARAMETER_3);
    CHECK(endpoint.Invalidate(&first, nullptr, 0) == ND_INVALID_PARAMETER_2);

    SECTION("flush")
    {
        must(endpoint.Receive(&first, nullptr, 0));
        must(endpoint.Flush());
        a.completes(first, 0, ND_CANCELED);
    }
    SECTION("timeout")
    {
        must(endpoint.Send(&first, nullptr, 0, 0));
        a.completes(first, 0, ND_TIMEOUT);
    }
}

TEST_CASE_METHOD(Old, "v1's adapter answers queries, and names the parameter at fault")
{
    ND_ADAPTER_INFO info{};
    SIZE_T size = 0;
    CHECK(adapter->Query(2, &info, &size) == ND_NOT_SUPPORTED);
    CHECK(adapter->Query(1, nullptr, &size) == ND_BUFFER_OVERFLOW);
    REQUIRE(adapter->Query(1, &info, &size) == ND_SUCCESS);
    CHECK((info.MaxInlineData == max_inline && info.MaxCallerData == 56));
    CHECK(adapter->Control(0, nullptr, 0, nullptr, 0, &size, &request) == ND_NOT_SUPPORTED);

    ND_MR_HANDLE handle = region;
    INDCompletionQueue* no_cq = nullptr;
    INDListen* no_listener = nullptr;
    INDEndpoint* no_endpoint = nullptr;
    USHORT port = 0;
    CHECK(adapter->RegisterMemory(nullptr, 1, &request, &handle) == ND_INVALID_PARAMETER);
    CHECK(handle == nullptr);
    CHECK(request.end(adapter->RegisterMemory("constant", 8, &request, &handle)) == ND_SUCCESS);
    CHECK(adapter->CreateCompletionQueue(info.MaxCqEntries + 1, &no_cq) == ND_INVALID_PARAMETER);
    CHECK(adapter->CreateMemoryWindow(nullptr, nullptr) == ND_INVALID_PARAMETER);
    CHECK(adapter->CreateConnector(nullptr) == ND_INVALID_PARAMETER);
    CHECK(adapter->Listen(0, 256, 0, &port, &no_listener) == ND_INVALID_PARAMETER_2);
    CHECK(adapter->Listen(0, 6, 0, nullptr, &no_listener) == ND_INVALID_PARAMETER_MIX);
    CHECK(adapter->Listen(0, 6, listen().port(), nullptr, &no_listener) ==
          ND_ADDRESS_ALREADY_EXISTS);
    CHECK(listener->GetConnectionRequest(nullptr, &request) == ND_INVALID_PARAMETER_1);
    CHECK(cq->Resize(SIZE_MAX) == ND_INVALID_PARAMETER);
    CHECK(cq->Resize(128) == ND_SUCCESS);
    CHECK(cq->Notify(3, &request) == ND_INVALID_PARAMETER);
    CHECK(cq->GetResults(nullptr, 1) == 0);

    CHECK(connector->CreateEndpoint(cq.get(), cq.get(), 1, 1, 1, 1, 0, 0, nullptr, &no_endpoint) ==
          ND_NOT_SUPPORTED);
    CHECK(new_connector()->CreateEndpoint(nullptr, cq.get(), 1, 1, 1, 1, 0, 0, nullptr,
                                          &no_endpoint) == ND_INVALID_PARAMETER_1);
    CHECK(new_connector()->CreateEndpoint(cq.get(), cq.get(), 1, SIZE_MAX, 1, 1, 0, 0, nullptr,
                                          &no_endpoint) == ND_INVALID_PARAMETER_4);
    CHECK(connector->Connect(endpoint.get(), address.get(), address.size, 256, 0, nullptr, 0,
                             &request) == ND_INVALID_PARAMETER_4);
    CHECK(connect(address.with_port(1), std::string(57, 'x')) == ND_BUFFER_OVERFLOW);
    CHECK(connector->GetConnectionData(nullptr, nullptr, nullptr, nullptr) ==
          ND_CONNECTION_INVALID);
    CHECK(connector->GetPeerAddress(nullptr, &size) == ND_CONNECTION_INVALID);
    CHECK(connector->GetLocalAddress(nullptr, nullptr) == ND_INVALID_PARAMETER);
    CHECK(connector->CompleteConnect(&request) == ND_CONNECTION_INVALID);
    CHECK(connector->NotifyDisconnect(&request) == ND_CONNECTION_INVALID);
    CHECK(connector->Disconnect(&request) == ND_CONNECTION_INVALID);
}

TEST_CASE_METHOD(Old, "v1's objects report on the adapter's one file, and outlive the adapter")
{
    HANDLE port = CreateIoCompletionPort(adapter->GetFileHandle(), nullptr, 3, 0);
    REQUIRE(port != nullptr);
    Side peer;
    listen();
    const auto waiting = new_connector();
    std::array<OVERLAPPED, 3> requests{};
    REQUIRE(cq->Notify(ND_CQ_NOTIFY_ANY, &requests[0]) == ND_PENDING);
    REQUIRE(listener->GetConnectionRequest(waiting.get(), &requests[1]) == ND_PENDING);
    const Address silent = peer.listen();
    REQUIRE(connector->Connect(endpoint.get(), silent.get(), silent.size, 6, 0, nullptr, 0,
                               &requests[2]) == ND_PENDING);

    CHECK(adapter->CancelOverlappedRequests() == ND_SUCCESS);
    CHECK(adapter->GetOverlappedResult(&requests[0], nullptr, FALSE) == ND_PENDING);
    CHECK(adapter->GetOverlappedResult(nullptr, nullptr, FALSE) == ND_INVALID_PARAMETER);
    CHECK(adapter.release()->Release() == 0);

    const std::array<INDOverlapped*, 3> objects{cq.get(), listener.get(), connector.get()};
    for (std::size_t i = 0; i < 3; ++i) {
        CHECK(made<INDOverlapped>([&](void** out) {
                  return objects.at(i)->QueryInterface(IID_INDOverlapped, out);
              }).get() == objects.at(i));
        CHECK(objects.at(i)->CancelOverlappedRequests() == ND_SUCCESS);
        DWORD bytes = 0;
        ULONG_PTR key = 0;
        OVERLAPPED* ended = nullptr;
        CHECK_FALSE(GetQueuedCompletionStatus(port, &bytes, &key, &ended, 0));
        CHECK(ended == &requests.at(i));
        CHECK(objects.at(i)->GetOverlappedResult(ended, nullptr, TRUE) == ND_CANCELED);
    }
    CloseHandle(port);
}

TEST_CASE("a connect that is never answered times out, in each version's word")
{
    Side silent;
    const Address address = silent.listen();
    setenv("NDCM_TIMEOUT", "100ms", 1); // Read when an adapter is opened.
    Old v1;
    Side v2;
    unsetenv("NDCM_TIMEOUT");
    CHECK(v1.request.end(v1.connect(address)) == ND_TIMEOUT);
    CHECK(v2.request.end(v2.connect(address)) == ND_IO_TIMEOUT);
}

TEST_CASE_METHOD(OldPair, "v1: a registration delays no bind, and no poll that closes a window")
{
    const auto window = made<INDMemoryWindow, INDMemoryWindow>(
        [&](auto out) { return b.adapter->CreateMemoryWindow(&third, out); });
    std::vector<char> memory(4096);
    ND_MR_HANDLE region = nullptr;
    HeldRegistration held{[&] {
        Request done;
        done.succeed(b.adapter->RegisterMemory(memory.data(), memory.size(), &done, &region));
    }};

    ND_MW_DESCRIPTOR descriptor{};
    must(b.endpoint->Bind(&first, b.region, window.get(), b.memory.data(), 64,
                          ND_OP_FLAG_ALLOW_READ, &descriptor));
    REQUIRE(b.next_result() == &first);
    must(first.Status);

    a.memory[0] = 'x';
    const ND_SGE from = a.piece(0, 1);
    const ND_SGE into = b.piece(100, 1);
    must(b.endpoint->Receive(&second, &into, 1));
    must(a.endpoint->SendAndInvalidate(&first, &from, 1, &descriptor, 0));
    b.completes(third, 0);
    b.completes(second, 1);
    a.completes(first, 1);
    CHECK(b.memory[100] == 'x');

    CHECK(held.release());
    b.request.succeed(b.adapter->DeregisterMemory(region, &b.request));
}

} // namespace
} // namespace ndcm::tests
