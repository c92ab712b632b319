// Queue pairs, regions, windows and shared queues.
#include "catch.hpp"
#include "held_registration.hpp"
#include "side.hpp"

#include <filesystem>
#include <thread>

namespace ndcm::tests {
namespace {

struct Connected {
    Connected() { establish(a, b); }

    Side a;
    Side b;
};

bool is_on_soft_roce()
{
    const char* const fabric = getenv("NDCM_FABRIC");
    return fabric != nullptr && std::string_view{fabric} == "rdmacm" &&
           std::filesystem::exists("/sys/class/infiniband/rxe0");
}

ND2_RESULT completes(Side& side, ND2_REQUEST_TYPE type, HRESULT status = ND_SUCCESS)
{
    const ND2_RESULT result = side.next_result();
    CHECK(Hr{result.Status} == status);
    CHECK(result.RequestType == type);
    CHECK(result.QueuePairContext == &side);
    return result;
}

TEST_CASE_METHOD(Connected, "sends, writes and reads move their bytes, and complete in order",
                 "[iwarp]")
{
    std::ranges::copy(std::string_view{"send write"}, a.memory.begin());
    const ND2_SGE sink = b.piece(0, 64);
    const std::array two{a.piece(0, 2), a.piece(2, 2)}; // On a QP that was made for one.
    const ND2_SGE written = a.piece(5, 5);
    const ND2_SGE read = a.piece(100, 5);
    const UINT32 token = b.region->GetRemoteToken();

    must(b.qp->Receive(tag(9), &sink, 1));
    must(a.qp->Write(tag(1), &written, 1, b.remote(200), token, ND_OP_FLAG_SILENT_SUCCESS));
    must(a.qp->Read(tag(2), &read, 1, b.remote(200), token, 0));
    must(a.qp->Send(tag(3), two.data(), 2, ND_OP_FLAG_READ_FENCE));

    CHECK(completes(a, Nd2RequestTypeRead).RequestContext == tag(2));
    CHECK(completes(a, Nd2RequestTypeSend).RequestContext == tag(3));
    const ND2_RESULT received = completes(b, Nd2RequestTypeReceive);
    CHECK((received.RequestContext == tag(9) && received.BytesTransferred == 4));
    CHECK(&b.memory[0] == std::string{"send"});
    CHECK(&a.memory[100] == std::string{"write"});
}

TEST_CASE_METHOD(Connected,
                 "the acceptor may send first, inline, from memory that is not registered")
{
    std::string text = "inline";
    const ND2_SGE source{text.data(), 6, 0xbad};
    const ND2_SGE sink = a.piece(0, 64);
    must(b.qp->Send(nullptr, &source, 1, ND_OP_FLAG_INLINE));
    text = "spoilt";
    must(a.qp->Receive(nullptr, &sink, 1));
    completes(a, Nd2RequestTypeReceive);
    CHECK(a.memory.data() == std::string{"inline"});
}

/// As a client that spins on memory does. The race with the adapter is the point.
__attribute__((no_sanitize("thread"))) char peek(const volatile char& byte)
{
    return byte;
}

TEST_CASE_METHOD(Connected, "a write lands, last byte last, while both sides make no call")
{
    constexpr ULONG size = 60'000;
    std::fill_n(a.memory.begin(), size, 'w');
    const ND2_SGE source = a.piece(0, size);
    must(a.qp->Write(nullptr, &source, 1, b.remote(), b.region->GetRemoteToken(), 0));

    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{30};
    while (peek(b.memory[size - 1]) != 'w' && std::chrono::steady_clock::now() < deadline)
        std::this_thread::yield();
    CHECK(std::count_if(b.memory.begin(), b.memory.end(),
                        [](const char& byte) { return peek(byte) == 'w'; }) == size);
    completes(a, Nd2RequestTypeWrite);
}

TEST_CASE_METHOD(Connected, "a post that is refused leaves the QP usable")
{
    const std::vector many(a.info.MaxInitiatorSge + 1, a.piece(0, 1));
    const ND2_SGE big = a.piece(0, a.info.MaxInlineDataSize + 1);
    const auto window = a.new_window();
    const auto unconnected = a.new_qp(2);
    const auto count = static_cast<ULONG>(many.size());
    CHECK(a.qp->Send(nullptr, many.data(), count, 0) == ND_DATA_OVERRUN);
    CHECK(a.qp->Receive(nullptr, many.data(), count) == ND_DATA_OVERRUN);
    CHECK(a.qp->Send(nullptr, &big, 1, ND_OP_FLAG_INLINE) == ND_BUFFER_OVERFLOW);
    CHECK(a.qp->Send(nullptr, nullptr, 1, 0) == ND_INVALID_PARAMETER);
    CHECK(a.qp->Send(nullptr, nullptr, 0, 0x100) == ND_INVALID_PARAMETER_4);
    CHECK(a.qp->Write(nullptr, nullptr, 0, 0, 0, 0x100) == ND_INVALID_PARAMETER_6);
    CHECK(a.qp->Read(nullptr, nullptr, 0, 0, 0, 0x100) == ND_INVALID_PARAMETER_6);
    CHECK(a.qp->Bind(nullptr, nullptr, window.get(), a.memory.data(), 1, 0) ==
          ND_INVALID_PARAMETER_2);
    CHECK(a.qp->Bind(nullptr, a.region.get(), a.cq.get(), a.memory.data(), 1, 0) ==
          ND_INVALID_PARAMETER_3);
    CHECK(a.qp->Bind(nullptr, a.region.get(), window.get(), &a.memory[1], a.memory.size(), 0) ==
          ND_INVALID_PARAMETER);
    CHECK(a.qp->Invalidate(nullptr, nullptr, 0) == ND_INVALID_PARAMETER_2);
    CHECK(a.qp->Invalidate(nullptr, window.get(), 0) == ND_INVALID_DEVICE_REQUEST);

    CHECK(unconnected->Send(nullptr, nullptr, 0, 0) == ND_CONNECTION_INVALID);
    CHECK(unconnected->Write(nullptr, nullptr, 0, 0, 0, 0) == ND_CONNECTION_INVALID);
    CHECK(unconnected->Read(nullptr, nullptr, 0, 0, 0, 0) == ND_CONNECTION_INVALID);
    CHECK(unconnected->Bind(nullptr, a.region.get(), window.get(), a.memory.data(), 1, 0) ==
          ND_CONNECTION_INVALID);
    CHECK(unconnected->Invalidate(nullptr, window.get(), 0) == ND_CONNECTION_INVALID);
    must(unconnected->Receive(nullptr, nullptr, 0));
    must(unconnected->Receive(nullptr, nullptr, 0));
    CHECK(unconnected->Receive(nullptr, nullptr, 0) == ND_NO_MORE_ENTRIES);

    must(b.qp->Receive(nullptr, nullptr, 0));
    must(a.qp->Send(nullptr, nullptr, 0, 0));
    completes(a, Nd2RequestTypeSend);
}

TEST_CASE_METHOD(Connected, "each fault has its status, and cancels the peer's receives")
{
    const ND2_SGE sink = b.piece(0, 1023);
    const ND2_SGE source = a.piece(0, 1024);
    const UINT32 token = b.region->GetRemoteToken();
    must(b.qp->Receive(nullptr, &sink, 1));
    must(b.qp->Receive(nullptr, &sink, 1));
    SECTION("a send longer than its receive")
    {
        must(a.qp->Send(nullptr, &source, 1, 0));
        completes(b, Nd2RequestTypeReceive, ND_DATA_OVERRUN);
        // Soft-RoCE has one answer for all faults of a receive.
        completes(a, Nd2RequestTypeSend, is_on_soft_roce() ? ND_REMOTE_ERROR : STATUS_DATA_ERROR);
    }
    SECTION("a write past the remote end")
    {
        must(a.qp->Write(nullptr, &source, 1, b.remote(b.memory.size() - 1023), token, 0));
        completes(a, Nd2RequestTypeWrite, ND_ACCESS_VIOLATION);
    }
    SECTION("a read past the remote end")
    {
        must(a.qp->Read(nullptr, &source, 1, b.remote(b.memory.size() - 1023), token, 0));
        completes(a, Nd2RequestTypeRead, ND_ACCESS_VIOLATION);
    }
    SECTION("a write past the local end")
    {
        const ND2_SGE beyond = a.piece(a.memory.size() - 1023, 1024);
        must(a.qp->Write(nullptr, &beyond, 1, b.remote(), token, 0));
        completes(a, Nd2RequestTypeWrite, ND_ACCESS_VIOLATION);
    }
    completes(b, Nd2RequestTypeReceive, ND_CANCELED);

    // Posts are still taken, and the connection can still be ended.
    must(a.qp->Send(nullptr, nullptr, 0, 0));
    completes(a, Nd2RequestTypeSend, ND_CANCELED);
    CHECK(a.request.end(a.connector->Disconnect(&a.request)) == ND_SUCCESS);
}

TEST_CASE_METHOD(Connected, "a send that never finds a receive times out")
{
    must(a.qp->Send(nullptr, nullptr, 0, 0));
    completes(a, Nd2RequestTypeSend, ND_IO_TIMEOUT);
    ND2_RESULT none;
    CHECK(b.cq->GetResults(&none, 1) == 0);
}

TEST_CASE_METHOD(Connected, "what was delivered succeeds, though its sender goes at once")
{
    for (int i = 0; i < 33; ++i) must(b.qp->Receive(nullptr, nullptr, 0));
    for (int i = 0; i < 32; ++i) must(a.qp->Send(nullptr, nullptr, 0, 0));
    a.qp.reset(); // Its connector holds it.
    for (int i = 0; i < 32; ++i) completes(a, Nd2RequestTypeSend);
    a.connector.reset();
    for (int i = 0; i < 32; ++i) completes(b, Nd2RequestTypeReceive);
    completes(b, Nd2RequestTypeReceive, ND_CANCELED);
}

TEST_CASE_METHOD(Side, "a flush of an unconnected QP fits a small queue, and wakes a later notify")
{
    cq = new_cq(2);
    qp = new_qp(64);
    for (int i = 0; i < 64; ++i) must(qp->Receive(nullptr, nullptr, 0));
    REQUIRE(qp->Flush() == ND_SUCCESS);
    request.succeed(cq->Notify(ND_CQ_NOTIFY_ANY, &request));

    std::array<ND2_RESULT, 65> results{};
    CHECK(cq->GetResults(nullptr, 1) == 0);
    CHECK(cq->GetResults(results.data(), 65) == 64);
    CHECK(std::ranges::count(results, ND_CANCELED, &ND2_RESULT::Status) == 64);
}

TEST_CASE_METHOD(Side, "a region is registered once at a time, with a real buffer")
{
    const auto mr = new_region();
    CHECK(mr->Register(nullptr, 0, 0, &request) == ND_INVALID_PARAMETER);
    CHECK(mr->Register(memory.data(), 0, 0, &request) == ND_INVALID_BUFFER_SIZE);
    CHECK(mr->Register(memory.data(), SIZE_MAX, 0, &request) == ND_INVALID_PARAMETER);
    CHECK(mr->Register(tag(4096), 4096, ND_MR_FLAG_ALLOW_LOCAL_WRITE, &request) ==
          ND_ACCESS_VIOLATION);
    CHECK(mr->Register(memory.data(), 1, 0x100, &request) == ND_INVALID_PARAMETER);
    CHECK(mr->Register(memory.data(), 1, 0, nullptr) == ND_INVALID_PARAMETER);
    for (int i = 0; i < 2; ++i) {
        CHECK(mr->Deregister(&request) == ND_INVALID_DEVICE_STATE);
        request.succeed(mr->Register(memory.data(), 1, ND_MR_FLAG_DO_NOT_SECURE_VM, &request));
        CHECK(mr->GetLocalToken() != region->GetLocalToken());
        CHECK(mr->Register(memory.data(), 1, 0, &request) == ND_INVALID_DEVICE_STATE);
        CHECK(mr->CancelOverlappedRequests() == ND_SUCCESS);
        request.succeed(mr->Deregister(&request));
    }
}

TEST_CASE_METHOD(Connected, "a window has rights of its own, and holds its region")
{
    auto local = b.registered(b.memory.data(), 4096, ND_MR_FLAG_ALLOW_LOCAL_WRITE);
    const auto constant = b.registered(b.memory.data(), 4096, 0);
    const auto window = b.new_window();
    const auto bind = [&](IND2MemoryRegion& mr, ULONG flags) {
        return b.qp->Bind(nullptr, &mr, window.get(), &b.memory[100], 100, flags);
    };
    CHECK(bind(*constant, ND_OP_FLAG_ALLOW_WRITE) == ND_ACCESS_VIOLATION);
    must(bind(*local, 0));
    CHECK(bind(*local, 0) == ND_INVALID_DEVICE_STATE);
    CHECK(local->Deregister(&b.request) == ND_DEVICE_BUSY);
    must(b.qp->Invalidate(nullptr, window.get(), 0));
    must(bind(*local, ND_OP_FLAG_ALLOW_READ));
    const UINT32 token = window->GetRemoteToken();
    for (const auto type : {Nd2RequestTypeBind, Nd2RequestTypeInvalidate, Nd2RequestTypeBind})
        completes(b, type);

    b.memory[100] = 'w';
    const ND2_SGE piece = a.piece(0, 100);
    must(a.qp->Read(nullptr, &piece, 1, b.remote(100), token, 0));
    completes(a, Nd2RequestTypeRead);
    CHECK(a.memory[0] == 'w');
    SECTION("the peer cannot write it")
    {
        must(a.qp->Write(nullptr, &piece, 1, b.remote(100), token, 0));
        completes(a, Nd2RequestTypeWrite, ND_ACCESS_VIOLATION);
    }
    SECTION("releasing the region closes it")
    {
        local.reset();
        must(a.qp->Read(nullptr, &piece, 1, b.remote(100), token, 0));
        completes(a, Nd2RequestTypeRead, ND_ACCESS_VIOLATION);
    }
}

TEST_CASE("a shared queue feeds its QP, tells when it runs low, and may run dry for a while")
{
    Side a;
    Side b;
    const auto srq = b.new_srq(4, 0);
    b.qp = made<IND2QueuePair>([&](void** out) {
        return b.adapter->CreateQueuePairWithSrq(IID_IND2QueuePair, b.cq.get(), b.cq.get(),
                                                 srq.get(), &b, 4, 1, 0, out);
    });
    for (UINT_PTR i = 1; i <= 4; ++i) must(srq->Receive(tag(i), nullptr, 0));
    CHECK(srq->Receive(nullptr, nullptr, 0) == ND_NO_MORE_ENTRIES);
    CHECK(b.qp->Receive(nullptr, nullptr, 0) == ND_INVALID_DEVICE_STATE);
    CHECK(srq->Modify(3, 0) == ND_BUFFER_OVERFLOW);
    CHECK(srq->Modify(b.info.MaxSharedReceiveQueueDepth + 1, 0) == ND_INVALID_PARAMETER);
    CHECK(srq->Notify(nullptr) == ND_INVALID_PARAMETER);
    if (GENERATE(true, false)) {
        establish(a, b);
    } else {
        establish(b, a);
    }

    Request low;
    REQUIRE(srq->Notify(&low) == ND_PENDING);
    REQUIRE(srq->CancelOverlappedRequests() == ND_SUCCESS);
    CHECK(low.end() == ND_CANCELED);
    REQUIRE(srq->Notify(&low) == ND_PENDING);
    REQUIRE(srq->Modify(0, 4) == ND_SUCCESS);
    CHECK(low.is_pending());

    for (int i = 0; i < 5; ++i) must(a.qp->Send(nullptr, nullptr, 0, 0));
    CHECK(low.end() == ND_SUCCESS);
    for (UINT_PTR i = 1; i <= 4; ++i)
        CHECK(completes(b, Nd2RequestTypeReceive).RequestContext == tag(i));
    Sleep(1500); // Longer than a send to a plain QP would wait.
    must(srq->Receive(tag(5), nullptr, 0));
    CHECK(completes(b, Nd2RequestTypeReceive).RequestContext == tag(5));

    USHORT group = 9;
    KAFFINITY processors = 0;
    CHECK(srq->GetNotifyAffinity(nullptr, &processors) == ND_INVALID_PARAMETER);
    CHECK(srq->GetNotifyAffinity(&group, &processors) == ND_SUCCESS);
    CHECK((group == 0 && processors != 0));
}

TEST_CASE("a registration delays no post, poll or notification of ND", "[iwarp]")
{
    Side a;
    Side b;
    establish(a, b);
    std::vector<char> memory(4096);
    HeldRegistration held{
        [&] { a.registered(memory.data(), memory.size(), ND_MR_FLAG_ALLOW_LOCAL_WRITE); }};

    const ND2_SGE from = a.piece(0, 1);
    const ND2_SGE into = b.piece(0, 1);
    for (const char byte : {'a', 'b', 'c'}) {
        a.memory[0] = byte;
        Request notified;
        const HRESULT notifying = b.cq->Notify(ND_CQ_NOTIFY_ANY, &notified);
        must(b.qp->Receive(nullptr, &into, 1));
        must(a.qp->Send(nullptr, &from, 1, 0));
        CHECK(notified.end(notifying) == ND_SUCCESS);
        CHECK(Hr{b.next_result().Status} == ND_SUCCESS);
        CHECK(Hr{a.next_result().Status} == ND_SUCCESS);
        CHECK(b.memory[0] == byte);
    }
    CHECK(held.release());
}

} // namespace
} // namespace ndcm::tests
