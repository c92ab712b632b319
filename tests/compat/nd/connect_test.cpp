// Connectors and listeners.
#include "catch.hpp"
#include "side.hpp"

#include <map>

namespace ndcm::tests {
namespace {

struct Two {
    Side a;
    Side b;
};

std::string padded(std::string text, std::size_t size)
{
    text.resize(size);
    return text;
}

TEST_CASE_METHOD(Two, "a handshake carries private data, addresses, and limits in each side's view")
{
    const Address server = b.listen();
    REQUIRE(a.connect(server, 2, 1000, "hello") == ND_PENDING);
    b.await_request();
    CHECK(padded(b.peer_data(), 56) == padded("hello", 56));
    CHECK(b.read_limits() == std::pair<ULONG, ULONG>{b.info.MaxInboundReadLimit, 2});

    Address source;
    Address seen;
    must(a.connector->GetLocalAddress(source.out(), &source.size));
    must(b.connector->GetPeerAddress(seen.out(), &seen.size));
    CHECK((source == seen && source.port() != 0));
    must(b.connector->GetLocalAddress(seen.out(), &seen.size));
    CHECK(seen == server);
    CHECK(a.request.is_pending());

    REQUIRE(b.accept(4, 16, "welcome") == ND_PENDING);
    a.request.succeed();
    CHECK(padded(a.peer_data(), 148) == padded("welcome", 148));
    CHECK(a.read_limits() == std::pair<ULONG, ULONG>{2, 4});
    CHECK(a.connector->GetReadLimits(nullptr, nullptr) == ND_SUCCESS);
    a.request.succeed(a.connector->CompleteConnect(&a.request));
    b.request.succeed();

    Request ours;
    Request theirs;
    REQUIRE(a.connector->NotifyDisconnect(&ours) == ND_PENDING);
    REQUIRE(b.connector->NotifyDisconnect(&theirs) == ND_PENDING);
    CHECK(a.request.end(a.connector->Disconnect(&a.request)) == ND_SUCCESS);
    CHECK(ours.end() == STATUS_CONNECTION_DISCONNECTED);
    CHECK(theirs.end() == ND_SUCCESS);
    CHECK(theirs.end(b.connector->NotifyDisconnect(&theirs)) == ND_SUCCESS);
    CHECK(b.request.end(b.connector->Disconnect(&b.request)) == ND_SUCCESS);
    CHECK(theirs.end(b.connector->NotifyDisconnect(&theirs)) == STATUS_CONNECTION_DISCONNECTED);
}

TEST_CASE_METHOD(Two, "a short buffer gets the size, and the start of the private data")
{
    exchange_offers(a, b);
    std::array<char, 3> start{'x', 'x', 'x'};
    ULONG size = 0;
    CHECK(a.connector->GetPrivateData(nullptr, &size) == ND_BUFFER_OVERFLOW);
    CHECK(size == 148);
    size = 2;
    CHECK(a.connector->GetPrivateData(start.data(), &size) == ND_BUFFER_OVERFLOW);
    CHECK((size == 148 && start == std::array{'\0', '\0', 'x'}));
    CHECK(a.connector->GetPrivateData(start.data(), nullptr) == ND_INVALID_PARAMETER);

    size = 2;
    CHECK(a.connector->GetPeerAddress(Address{}.out(), &size) == ND_BUFFER_OVERFLOW);
    CHECK(size == a.address.size);
    CHECK(a.connector->GetLocalAddress(nullptr, &size) == ND_BUFFER_OVERFLOW);
    CHECK(b.listener->GetLocalAddress(nullptr, &size) == ND_BUFFER_OVERFLOW);
}

TEST_CASE_METHOD(Two,
                 "too much private data is refused, and the same connector then sends the most")
{
    for (const std::size_t size : {57U, 256U, 5000U})
        CHECK(a.connect(b.listen(), 0, 0, std::string(size, 'q')) == ND_INVALID_BUFFER_SIZE);
    REQUIRE(a.connect(b.listen(), 0, 0, std::string(56, 'q')) == ND_PENDING);
    b.await_request();
    CHECK(b.peer_data() == std::string(56, 'q'));
    CHECK(b.accept(0, 0, std::string(149, 'p')) == ND_INVALID_BUFFER_SIZE);
    CHECK(b.connector->Reject(b.memory.data(), 149) == ND_INVALID_BUFFER_SIZE);
    CHECK(b.connector->Reject(nullptr, 1) == ND_ACCESS_VIOLATION);
    REQUIRE(b.accept(0, 0, std::string(148, 'p')) == ND_PENDING);
    a.request.succeed();
    CHECK(a.peer_data() == std::string(148, 'p'));
}

TEST_CASE_METHOD(Two, "a refused connect can be read, and tried again with its QP as it was")
{
    const ND2_SGE sink = a.piece(0, 8);
    must(a.qp->Receive(tag(7), &sink, 1));
    const Address closed = Side{}.listen();
    CHECK(a.request.end(a.connect(closed)) == ND_CONNECTION_REFUSED);
    CHECK_THROWS(a.peer_data());

    REQUIRE(a.connect(b.listen()) == ND_PENDING);
    b.await_request();
    CHECK(b.connector->Reject("busy", 4) == ND_SUCCESS);
    CHECK(b.connector->Reject("busy", 4) == ND_CONNECTION_INVALID);
    CHECK(b.accept() == ND_CONNECTION_ABORTED);
    b.connector = b.new_connector();
    CHECK(a.request.end() == ND_CONNECTION_REFUSED);
    CHECK(a.peer_data() == padded("busy", 148));

    establish(a, b);
    must(b.qp->Send(nullptr, nullptr, 0, 0));
    const ND2_RESULT received = a.next_result();
    CHECK((received.Status == ND_SUCCESS && received.RequestContext == tag(7)));
}

TEST_CASE_METHOD(Two,
                 "an accept is refused if the initiator rejects or releases instead of completing")
{
    exchange_offers(a, b);
    CHECK(b.request.is_pending());
    SECTION("reject")
    {
        CHECK(a.connector->Reject(nullptr, 0) == ND_SUCCESS);
        CHECK(a.connector->CompleteConnect(&a.request) == ND_CONNECTION_ABORTED);
    }
    SECTION("release")
    {
        CHECK(a.connector->Bind(a.address.get(), a.address.size) ==
              STATUS_ADDRESS_ALREADY_ASSOCIATED);
        CHECK(a.connect(b.listen()) == ND_CONNECTION_ACTIVE);
        CHECK(a.connector.release()->Release() == 0);
    }
    CHECK(b.request.end() == ND_CONNECTION_REFUSED);
}

TEST_CASE_METHOD(Two, "an accept succeeds though the peer disconnects or goes at once")
{
    must(b.qp->Receive(nullptr, nullptr, 0));
    exchange_offers(a, b);
    REQUIRE(a.connector->CompleteConnect(&a.request) == ND_PENDING);
    if (GENERATE(true, false)) REQUIRE(a.connector->Disconnect(&a.request) == ND_PENDING);
    a.connector.reset();
    CHECK(b.request.end() == ND_SUCCESS);
    CHECK(Hr{b.next_result().Status} == ND_CANCELED);
}

TEST_CASE_METHOD(Two, "a connector's calls in the wrong state, or with bad arguments, are refused")
{
    IND2Connector& connector = *a.connector;
    Address any;
    ULONG number = 0;
    const Address server = b.listen();
    CHECK(connector.Connect(a.qp.get(), server.get(), server.size, 0, 0, nullptr, 0, &a.request) ==
          STATUS_ADDRESS_NOT_ASSOCIATED);
    CHECK(connector.GetLocalAddress(any.out(), &any.size) == ND_CONNECTION_INVALID);
    CHECK(connector.GetPeerAddress(any.out(), &any.size) == ND_CONNECTION_INVALID);
    CHECK(connector.GetReadLimits(&number, &number) == ND_CONNECTION_INVALID);
    CHECK(connector.GetPrivateData(nullptr, &number) == ND_CONNECTION_INVALID);
    CHECK(connector.CompleteConnect(&a.request) == ND_CONNECTION_INVALID);
    CHECK(connector.NotifyDisconnect(&a.request) == ND_CONNECTION_INVALID);
    CHECK(connector.Disconnect(&a.request) == ND_CONNECTION_INVALID);
    CHECK(connector.Reject(nullptr, 0) == ND_INVALID_DEVICE_STATE);
    CHECK(a.accept() == ND_CONNECTION_ACTIVE);

    CHECK(connector.Bind(nullptr, 16) == ND_INVALID_ADDRESS);
    CHECK(connector.Bind(Address{"203.0.113.1"}.get(), 16) == ND_INVALID_ADDRESS);
    CHECK(a.connect(Address{"0.0.0.0:7471"}) == STATUS_BAD_NETWORK_NAME);
    CHECK(connector.Connect(a.cq.get(), server.get(), server.size, 0, 0, nullptr, 0, &a.request) ==
          ND_INVALID_PARAMETER_1);
    CHECK(connector.Connect(a.qp.get(), server.get(), 2, 0, 0, nullptr, 0, &a.request) ==
          ND_INVALID_ADDRESS);
    CHECK(connector.Connect(a.qp.get(), server.get(), server.size, 0, 0, nullptr, 0, nullptr) ==
          ND_INVALID_PARAMETER);
    CHECK(connector.Accept(nullptr, 0, 0, nullptr, 0, &a.request) == ND_INVALID_PARAMETER_1);
    CHECK(connector.GetOverlappedResult(nullptr, TRUE) == ND_INVALID_PARAMETER);
    establish(a, b);
}

TEST_CASE_METHOD(Two,
                 "a listener binds once, listens once, and holds requests until they are fetched")
{
    b.listener = b.new_listener();
    IND2Listener& listener = *b.listener;
    Address bound;
    CHECK(listener.Listen(0) == ND_INVALID_DEVICE_STATE);
    CHECK(listener.GetLocalAddress(bound.out(), &bound.size) == ND_INVALID_DEVICE_STATE);
    REQUIRE(listener.Bind(Address{"0.0.0.0"}.get(), 16) == ND_SUCCESS);
    CHECK(listener.Bind(b.address.get(), b.address.size) == STATUS_ADDRESS_ALREADY_ASSOCIATED);
    CHECK(listener.GetConnectionRequest(b.connector.get(), &b.request) == ND_INVALID_DEVICE_STATE);
    REQUIRE(listener.Listen(1) == ND_SUCCESS);
    CHECK(listener.Listen(1) == ND_INVALID_DEVICE_STATE);
    CHECK(listener.GetConnectionRequest(b.qp.get(), &b.request) == ND_INVALID_PARAMETER_1);

    bound = b.listen();
    CHECK(bound.with_port(0) == b.address);
    CHECK(a.new_listener()->Bind(bound.get(), bound.size) == ND_SHARING_VIOLATION);

    std::array<Side, 8> clients;
    for (Side& client : clients) REQUIRE(client.connect(bound) == ND_PENDING);
    for (std::size_t i = 0; i < clients.size(); ++i) {
        b.connector = b.new_connector();
        b.await_request();
        CHECK(listener.GetConnectionRequest(b.connector.get(), &b.request) == ND_CONNECTION_ACTIVE);
    }
    b.connector.reset();
    for (Side& client : clients) CHECK(client.request.end() == ND_CONNECTION_REFUSED);

    b.listener.reset();
    CHECK(a.new_listener()->Bind(bound.get(), bound.size) == ND_SUCCESS);
}

TEST_CASE_METHOD(Two, "a connector may be bound to its own listener's port, or to one of its own")
{
    const Address own = GENERATE(true, false) ? a.listen() : Side{}.listen();
    REQUIRE(a.connector->Bind(own.get(), own.size) == ND_SUCCESS);
    establish(a, b);
    if (a.listener) {
        Side c;
        a.connector = a.new_connector();
        a.qp = a.new_qp();
        establish(c, a);
    } else {
        Address seen;
        must(b.connector->GetPeerAddress(seen.out(), &seen.size));
        CHECK(seen == own);
    }
}

TEST_CASE_METHOD(Two, "a connector that is bound to port 0 has a port of its own at once",
                 "[iwarp]")
{
    const auto bind = [&](IND2Connector& connector) {
        Address bound;
        must(connector.Bind(a.address.get(), a.address.size));
        must(connector.GetLocalAddress(bound.out(), &bound.size));
        CHECK(ntohs(bound.port()) >= 49152);
        return bound;
    };
    b.listen();
    const Address source = bind(*a.connector);
    // So many ports, if picked at random, would all but surely repeat.
    std::map<USHORT, Ref<IND2Connector>> others;
    for (int i = 0; i < 500; ++i) {
        auto other = a.new_connector();
        const USHORT port = bind(*other).port();
        REQUIRE((port != source.port() && others.emplace(port, std::move(other)).second));
    }

    establish(a, b);
    Address seen;
    must(b.connector->GetPeerAddress(seen.out(), &seen.size));
    CHECK(seen == source);
}

TEST_CASE_METHOD(Two, "more connectors than there are dynamic ports can be bound", "[roce]")
{
    std::vector<Ref<IND2Connector>> others(16'400);
    for (auto& other : others) {
        other = a.new_connector();
        must(other->Bind(a.address.get(), a.address.size));
    }
    CHECK_NOTHROW(establish(a, b));
}

TEST_CASE_METHOD(Two, "a listener may be bound to the port that a connector has named")
{
    const Address own = Side{}.listen();
    must(a.connector->Bind(own.get(), own.size));
    a.listener = a.new_listener();
    CHECK(a.listener->Bind(own.get(), own.size) == ND_SUCCESS);
    CHECK(a.listener->Listen(0) == ND_SUCCESS);
    establish(a, b);
}

TEST_CASE_METHOD(Two, "a loopback destination means the adapter's own address")
{
    REQUIRE(a.connect(Address{"127.0.0.1"}.with_port(b.listen().port())) == ND_PENDING);
    b.await_request();
}

TEST_CASE_METHOD(Two, "cancelling or releasing ends each kind of pending request at once")
{
    const bool releases = GENERATE(true, false);
    const auto check_ends = [&](auto& object, Request& request) {
        REQUIRE(request.is_pending());
        if (releases) {
            CHECK(object.release()->Release() == 0);
        } else {
            CHECK(object->CancelOverlappedRequests() == ND_SUCCESS);
        }
        CHECK_FALSE(request.is_pending());
        CHECK(request.end() == ND_CANCELED);
    };
    SECTION("GetConnectionRequest, which leaves the connector fresh")
    {
        b.listen();
        REQUIRE(b.listener->GetConnectionRequest(b.connector.get(), &b.request) == ND_PENDING);
        check_ends(b.listener, b.request);
        establish(a, b);
    }
    SECTION("Connect")
    {
        REQUIRE(a.connect(b.listen()) == ND_PENDING);
        b.await_request();
        check_ends(a.connector, a.request);
        CHECK(FAILED(b.request.end(b.accept()).value));
    }
    SECTION("Accept")
    {
        exchange_offers(a, b);
        check_ends(b.connector, b.request);
    }
    SECTION("NotifyDisconnect")
    {
        establish(a, b);
        REQUIRE(a.connector->NotifyDisconnect(&a.request) == ND_PENDING);
        check_ends(a.connector, a.request);
        if (!releases) CHECK(a.request.end(a.connector->Disconnect(&a.request)) == ND_SUCCESS);
    }
}

} // namespace
} // namespace ndcm::tests
