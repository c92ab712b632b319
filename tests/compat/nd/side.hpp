// One side of a connection, as an ND client builds it. NDCM_FABRIC and NDCM_TEST_ADDRESS say where
// the tests stand.
#pragma once

#include <ndsupport.h>

#include <memory>
#include <ostream>
#include <string>
#include <vector>

namespace ndcm::tests {

/// A status that prints in hexadecimal.
struct Hr {
    HRESULT value;

    friend bool operator==(Hr a, HRESULT b) { return a.value == b; }
    friend std::ostream& operator<<(std::ostream& out, Hr hr)
    {
        return out << std::hex << hr.value << std::dec;
    }
};

/// Throws unless it is ND_SUCCESS.
void must(HRESULT status);

struct Releaser {
    void operator()(IUnknown* object) const { object->Release(); }
};

template <class T>
using Ref = std::unique_ptr<T, Releaser>;

/// The object that `create(T** or void**)` must make.
template <class T, class Pointer = void>
Ref<T> made(const auto& create)
{
    Pointer* object = nullptr;
    must(create(&object));
    return Ref<T>{static_cast<T*>(object)};
}

struct Address {
    explicit Address(std::string text);
    Address() = default;

    [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&value); }
    [[nodiscard]] sockaddr* out() { return reinterpret_cast<sockaddr*>(&value); }
    /// In network order.
    [[nodiscard]] USHORT port() const { return value.Ipv4.sin_port; }
    [[nodiscard]] Address with_port(USHORT port) const;
    friend bool operator==(const Address& a, const Address& b);

    SOCKADDR_INET value{};
    ULONG size = sizeof value;
};

Address test_address();

/// An OVERLAPPED with an event, and everything else uninitialised.
class Request : public OVERLAPPED {
public:
    Request();
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;
    ~Request() { CloseHandle(hEvent); }

    /// How the request ended, whose call has `returned` that. Throws rather than hang, and if the
    /// call returned a success of its own, which would leave many clients waiting.
    Hr end(HRESULT returned = ND_PENDING);

    /// The same, for one that must succeed.
    void succeed(HRESULT returned = ND_PENDING) { must(end(returned).value); }

    [[nodiscard]] bool is_pending() const { return !HasOverlappedIoCompleted(this); }
};

struct Started {
    Started() { must(NdStartup()); }
    Started(const Started&) = delete;
    Started& operator=(const Started&) = delete;
    ~Started() { NdCleanup(); }
};

/// Version 2's objects. The memory is registered for everything.
struct Side : Started {
    explicit Side(const Address& local = test_address());
    Side(const Side&) = delete;
    Side& operator=(const Side&) = delete;
    ~Side();

    Ref<IND2CompletionQueue> new_cq(ULONG depth);
    Ref<IND2QueuePair> new_qp(ULONG depth = 64, ULONG sge = 1);
    Ref<IND2MemoryRegion> new_region();
    Ref<IND2MemoryRegion> registered(const void* buffer, SIZE_T size, ULONG flags);
    Ref<IND2MemoryWindow> new_window();
    Ref<IND2SharedReceiveQueue> new_srq(ULONG depth, ULONG threshold);
    Ref<IND2Connector> new_connector();
    Ref<IND2Listener> new_listener();

    /// Listens on any port, unless it does already.
    Address listen();
    void await_request();
    HRESULT connect(const Address& peer, ULONG inbound = 4, ULONG outbound = 4,
                    std::string_view data = {});
    HRESULT accept(ULONG inbound = 4, ULONG outbound = 4, std::string_view data = {});
    std::string peer_data();
    /// Inbound, and outbound.
    std::pair<ULONG, ULONG> read_limits();

    ND2_SGE piece(std::size_t offset, ULONG length);
    [[nodiscard]] UINT64 remote(std::size_t offset = 0) const;
    /// Waits by Notify.
    ND2_RESULT next_result();

    Address address;
    std::vector<char> memory = std::vector<char>(std::size_t{64} * 1024);
    Request request; ///< Of the connector.
    Ref<IND2Adapter> adapter;
    ND2_ADAPTER_INFO info{ND_VERSION_2};
    HANDLE file = nullptr;
    Ref<IND2CompletionQueue> cq;
    Ref<IND2MemoryRegion> region;
    Ref<IND2QueuePair> qp;
    Ref<IND2Connector> connector;
    Ref<IND2Listener> listener;
};

/// Until the active side has the reply.
void exchange_offers(Side& active, Side& passive);

void establish(Side& active, Side& passive);

/// A context for a request.
inline void* tag(UINT_PTR number)
{
    return reinterpret_cast<void*>(number); // NOLINT(performance-no-int-to-ptr)
}

} // namespace ndcm::tests
