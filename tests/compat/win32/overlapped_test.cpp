// Overlapped requests and completion ports, on a file whose requests the test finishes.
#include "support.hpp"

#include <compat/win32/file.hpp>

#include <array>
#include <bit>
#include <list>
#include <mutex>
#include <span>
#include <utility>

using namespace ndcm::compat::win32;

namespace {

class TestFile final : public File {
public:
    /// Starts a request that only a cancel ends.
    void start(OVERLAPPED& overlapped)
    {
        const std::lock_guard lock{mutex_};
        requests_.emplace_back(*this, overlapped);
    }

    bool cancel(OVERLAPPED* overlapped) override
    {
        const std::lock_guard lock{mutex_};
        return 0 < requests_.remove_if([&](Request& request) {
            if (overlapped == nullptr || request.overlapped() == overlapped)
                request.finish(STATUS_CANCELLED);
            return request.overlapped() == nullptr;
        });
    }

    void close() override { cancel(nullptr); }

private:
    std::mutex mutex_;
    std::list<Request> requests_;
};

struct Packet {
    DWORD error = 0;
    OVERLAPPED* overlapped = nullptr;
    ULONG_PTR key = 0;
    DWORD bytes = 0;

    bool operator==(const Packet&) const = default;
};

constexpr Packet no_packet{WAIT_TIMEOUT};

Packet take(HANDLE port, DWORD milliseconds = 0)
{
    Packet packet;
    packet.error = error_from(GetQueuedCompletionStatus(port, &packet.bytes, &packet.key,
                                                        &packet.overlapped, milliseconds));
    return packet;
}

Owned new_port()
{
    return Owned{CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, 0)}; // NOLINT(*-to-ptr)
}

struct Rig {
    static constexpr ULONG_PTR key = 77;

    void attach() { REQUIRE(CreateIoCompletionPort(handle, port, key, 0) == port); }

    std::shared_ptr<TestFile> file = std::make_shared<TestFile>();
    Owned handle{add_handle(file)};
    Owned port = new_port();
    Owned event = new_event();
    OVERLAPPED overlapped{.Internal = 0xBAD, .hEvent = event};
};

} // namespace

TEST_CASE_METHOD(Rig, "a request resets its event, and reports by status, packet and event")
{
    SetEvent(event);
    Request request{*file, overlapped};
    attach(); // Covers what is pending already.
    DWORD bytes = 0;
    CHECK(!is_set(event));
    CHECK(!HasOverlappedIoCompleted(&overlapped));
    CHECK(error_from(GetOverlappedResult(handle, &overlapped, &bytes, FALSE)) ==
          ERROR_IO_INCOMPLETE);
    CHECK(error_from(GetOverlappedResultEx(handle, &overlapped, &bytes, 1, FALSE)) == WAIT_TIMEOUT);

    request.finish(STATUS_SUCCESS, 12);
    request.finish(STATUS_CANCELLED);
    CHECK(GetOverlappedResult(handle, &overlapped, &bytes, TRUE));
    CHECK(bytes == 12);
    CHECK(is_set(event));
    CHECK(take(port) == Packet{ERROR_SUCCESS, &overlapped, key, 12});
    CHECK(take(port) == no_packet);
}

TEST_CASE_METHOD(Rig, "a packet fails with its status's error, unless that is of the success class")
{
    const auto [status, error] = GENERATE(table<NTSTATUS, DWORD>({{STATUS_TIMEOUT, 0},
                                                                  {STATUS_BUFFER_OVERFLOW, 234},
                                                                  {STATUS_CANCELLED, 995},
                                                                  {STATUS_IO_TIMEOUT, 121},
                                                                  {STATUS_CONNECTION_REFUSED, 1225},
                                                                  {STATUS_INVALID_PARAMETER_7, 87},
                                                                  {-2, 317}}));
    attach();
    Request{*file, overlapped}.finish(status);
    CHECK(take(port) == Packet{error, &overlapped, key});
    CHECK(result_of(overlapped, false) == status);
}

TEST_CASE_METHOD(Rig, "bit 0 of the event keeps a result off the port")
{
    attach();
    overlapped.hEvent = std::bit_cast<HANDLE>(std::bit_cast<ULONG_PTR>(overlapped.hEvent) | 1);
    Request{*file, overlapped}.finish(STATUS_SUCCESS);
    CHECK(is_set(event));
    CHECK(take(port) == no_packet);
}

TEST_CASE_METHOD(Rig, "a refused request reports nothing, and an abandoned one touches nothing")
{
    attach();
    Request{*file, overlapped}.refuse(STATUS_DEVICE_BUSY);
    CHECK(result_of(overlapped, true) == STATUS_DEVICE_BUSY);
    {
        const Request abandoned{*file, overlapped};
        overlapped.Internal = 1;
    }
    CHECK(overlapped.Internal == 1);
    CHECK(!is_set(event));
    CHECK(take(port) == no_packet);
}

TEST_CASE_METHOD(Rig, "the notification modes skip only what they name")
{
    attach();
    overlapped.hEvent = nullptr;
    Request{*file, overlapped}.finish_directly(STATUS_SUCCESS);
    CHECK(take(port).overlapped == &overlapped);
    CHECK(is_set(handle));

    CHECK(error_from(SetFileCompletionNotificationModes(handle, 4)) == ERROR_INVALID_PARAMETER);
    CHECK(SetFileCompletionNotificationModes(handle, FILE_SKIP_COMPLETION_PORT_ON_SUCCESS));
    CHECK(SetFileCompletionNotificationModes(handle, FILE_SKIP_SET_EVENT_ON_HANDLE));
    Request{*file, overlapped}.finish_directly(STATUS_SUCCESS);
    CHECK(take(port) == no_packet);
    CHECK(!is_set(handle));
    Request{*file, overlapped}.finish_directly(STATUS_BUFFER_OVERFLOW);
    CHECK(take(port).error == ERROR_MORE_DATA);
    Request{*file, overlapped}.finish(STATUS_SUCCESS);
    CHECK(take(port).overlapped == &overlapped);
}

TEST_CASE_METHOD(Rig, "a result can be awaited with an event, a closed event or none")
{
    const int kind = GENERATE(0, 1, 2);
    if (kind == 0) overlapped.hEvent = nullptr;
    Request request{*file, overlapped};
    if (kind == 1) CloseHandle(event);
    const auto wait = [&] { return result_of(overlapped, true); };
    auto first = blocked_in(wait);
    auto second = blocked_in(wait);
    request.finish(STATUS_CANCELLED);
    CHECK(first.get() == STATUS_CANCELLED);
    CHECK(second.get() == STATUS_CANCELLED);
    CHECK(!is_set(event));
}

TEST_CASE_METHOD(Rig, "a request outlives its file, and can be moved")
{
    attach();
    OVERLAPPED replaced{};
    Request request{*file, replaced};
    request = Request{*file, overlapped};
    const std::weak_ptr weak = std::exchange(file, nullptr);
    CloseHandle(handle);
    CHECK(weak.expired());
    request.finish(STATUS_SUCCESS);
    CHECK(take(port).overlapped == &overlapped);
    CHECK(take(port) == no_packet);
}

TEST_CASE_METHOD(Rig, "once a status shows, the packet is there and the OVERLAPPED may be freed")
{
    attach();
    for (int i = 0; i < 300; ++i) {
        auto own = std::make_unique<OVERLAPPED>(overlapped);
        Request request{*file, *own};
        const std::jthread device{[&] { request.finish(STATUS_SUCCESS); }};
        while (!HasOverlappedIoCompleted(own.get())) Sleep(0);
        own.reset();
        REQUIRE(take(port).error == ERROR_SUCCESS);
        REQUIRE(is_set(event));
    }
}

TEST_CASE_METHOD(Rig, "CancelIoEx cancels one request or all, and CancelIo this thread's")
{
    attach();
    std::array<OVERLAPPED, 4> requests{};
    std::jthread{[&] { file->start(requests[0]); }}.join();
    for (auto& request : std::span{requests}.subspan(1)) file->start(request);
    const auto cancelled = [&](std::size_t i) {
        return Packet{ERROR_OPERATION_ABORTED, &requests[i], key};
    };

    CHECK(CancelIoEx(handle, &requests[2]));
    CHECK(take(port) == cancelled(2));
    CHECK(CancelIo(handle));
    CHECK(take(port) == cancelled(1));
    CHECK(take(port) == cancelled(3));
    CHECK(take(port) == no_packet);
    CHECK(CancelIoEx(handle, nullptr));
    CHECK(take(port) == cancelled(0));
    CHECK(error_from(CancelIoEx(handle, nullptr)) == ERROR_NOT_FOUND);
    CHECK(error_from(CancelIo(event)) == ERROR_INVALID_HANDLE);

    file->start(requests[0]);
    CloseHandle(handle);
    CHECK(take(port) == cancelled(0));
}

TEST_CASE_METHOD(Rig, "files share a port under their own keys, and each has only one port")
{
    const auto other = std::make_shared<TestFile>();
    const Owned other_handle{add_handle(other)};
    const Owned shared{CreateIoCompletionPort(other_handle, nullptr, 1, 0)};
    CHECK(error_from(CreateIoCompletionPort(handle, event, 2, 0)) == ERROR_INVALID_HANDLE);
    CHECK(CreateIoCompletionPort(handle, shared, 2, 0) == shared);
    CHECK(error_from(CreateIoCompletionPort(handle, port, 3, 0)) == ERROR_INVALID_PARAMETER);

    Request{*file, overlapped}.finish(STATUS_SUCCESS);
    Request{*other, overlapped}.finish(STATUS_SUCCESS);
    CHECK(take(shared).key == 2);
    CHECK(take(shared).key == 1);
}

TEST_CASE_METHOD(Rig, "several packets are taken at once, in order, whatever their statuses")
{
    attach();
    Request{*file, overlapped}.finish(STATUS_CANCELLED);
    for (DWORD i = 1; i <= 2; ++i) PostQueuedCompletionStatus(port, i, i, nullptr);

    std::array<OVERLAPPED_ENTRY, 2> entries{};
    ULONG taken = 0;
    const auto take_some = [&] {
        return error_from(GetQueuedCompletionStatusEx(port, entries.data(), 2, &taken, 1, FALSE));
    };
    CHECK(take_some() == ERROR_SUCCESS);
    CHECK(taken == 2);
    CHECK(static_cast<NTSTATUS>(entries[0].Internal) == STATUS_CANCELLED);
    CHECK(entries[1].lpCompletionKey == 1);
    CHECK(take_some() == ERROR_SUCCESS);
    CHECK(taken == 1);
    CHECK(take_some() == WAIT_TIMEOUT);
    CHECK(taken == 0);
}

TEST_CASE_METHOD(Rig, "a packet goes to a thread that waits already, not to a later caller")
{
    auto waiter = blocked_in([&] { return take(port, INFINITE); });
    PostQueuedCompletionStatus(port, 1, 2, nullptr);
    CHECK(take(port) == no_packet);
    CHECK(waiter.get() == Packet{ERROR_SUCCESS, nullptr, 2, 1});
}

TEST_CASE_METHOD(Rig, "closing a port fails its waits, and its file goes on working")
{
    attach();
    auto waiter = blocked_in([&] { return take(port, INFINITE); });
    CloseHandle(port);
    CHECK(waiter.get() == Packet{ERROR_ABANDONED_WAIT_0});
    CHECK(take(port) == Packet{ERROR_INVALID_HANDLE});
    Request{*file, overlapped}.finish(STATUS_SUCCESS);
    CHECK(is_set(event));
}

TEST_CASE_METHOD(Rig, "callbacks run on other threads, and one that blocks holds up no other")
{
    struct Call : OVERLAPPED {
        HANDLE awaited;
        Owned done = new_event(TRUE);
        DWORD error = 0;
        DWORD bytes = 0;
    };
    const auto routine = [](DWORD error, DWORD bytes, OVERLAPPED* request) {
        auto& call = static_cast<Call&>(*request);
        WaitForSingleObject(call.awaited, INFINITE);
        call.error = error;
        call.bytes = bytes;
        SetEvent(call.done);
    };
    CHECK(BindIoCompletionCallback(handle, routine, 0));
    CHECK(error_from(BindIoCompletionCallback(handle, routine, 0)) == ERROR_INVALID_PARAMETER);

    Call second{{}, event};
    Call first{{}, second.done};
    Request{*file, first}.finish(STATUS_SUCCESS, 3);
    Request{*file, second}.finish(STATUS_CANCELLED);
    SetEvent(event);
    WaitForSingleObject(first.done, INFINITE);
    CHECK(first.error == ERROR_SUCCESS);
    CHECK(first.bytes == 3);
    CHECK(second.error == static_cast<DWORD>(STATUS_CANCELLED));
}
