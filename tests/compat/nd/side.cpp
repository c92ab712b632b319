#include "side.hpp"

#include <ws2tcpip.h>

#include <sstream>

namespace ndcm::tests {

void must(HRESULT status)
{
    if (status == ND_SUCCESS) return;
    std::ostringstream text;
    text << "failed with " << Hr{status};
    throw std::runtime_error{text.str()};
}

Address::Address(std::string text)
{
    INT length = sizeof value;
    const bool is_v6 = text.find(':') != text.rfind(':');
    must(WSAStringToAddressA(text.data(), is_v6 ? AF_INET6 : AF_INET, nullptr, out(), &length));
    size = static_cast<ULONG>(length);
}

Address Address::with_port(USHORT port) const
{
    Address other = *this;
    other.value.Ipv4.sin_port = port;
    return other;
}

bool operator==(const Address& a, const Address& b)
{
    return a.size == b.size && memcmp(a.get(), b.get(), a.size) == 0;
}

Address test_address()
{
    const char* const chosen = getenv("NDCM_TEST_ADDRESS");
    return Address{chosen != nullptr ? chosen : "127.0.0.1"};
}

Request::Request()
{
    memset(static_cast<OVERLAPPED*>(this), 0xcd, sizeof(OVERLAPPED));
    hEvent = CreateEvent(nullptr, FALSE, TRUE, nullptr);
}

Hr Request::end(HRESULT returned)
{
    if (FAILED(returned)) return {returned};
    if (returned != ND_PENDING) throw std::runtime_error{"a request did not pend"};
    if (WaitForSingleObject(hEvent, 30'000) != WAIT_OBJECT_0)
        throw std::runtime_error{"a request did not end"};
    return {static_cast<HRESULT>(Internal)};
}

Side::Side(const Address& local)
    : address{local}, adapter{made<IND2Adapter>([&](void** out) {
          return NdOpenAdapter(IID_IND2Adapter, local.get(), local.size, out);
      })}
{
    ULONG size = sizeof info;
    must(adapter->Query(&info, &size));
    must(adapter->CreateOverlappedFile(&file));
    cq = new_cq(256);
    region = registered(memory.data(), memory.size(),
                        ND_MR_FLAG_ALLOW_REMOTE_READ | ND_MR_FLAG_ALLOW_REMOTE_WRITE |
                            ND_MR_FLAG_RDMA_READ_SINK);
    qp = new_qp();
    connector = new_connector();
}

Side::~Side()
{
    CloseHandle(file);
}

Ref<IND2CompletionQueue> Side::new_cq(ULONG depth)
{
    return made<IND2CompletionQueue>([&](void** out) {
        return adapter->CreateCompletionQueue(IID_IND2CompletionQueue, file, depth, 0, 0, out);
    });
}

Ref<IND2QueuePair> Side::new_qp(ULONG depth, ULONG sge)
{
    return made<IND2QueuePair>([&](void** out) {
        return adapter->CreateQueuePair(IID_IND2QueuePair, cq.get(), cq.get(), this, depth, depth,
                                        sge, sge, info.InlineRequestThreshold, out);
    });
}

Ref<IND2MemoryRegion> Side::new_region()
{
    return made<IND2MemoryRegion>(
        [&](void** out) { return adapter->CreateMemoryRegion(IID_IND2MemoryRegion, file, out); });
}

Ref<IND2MemoryRegion> Side::registered(const void* buffer, SIZE_T size, ULONG flags)
{
    auto result = new_region();
    Request done;
    done.succeed(result->Register(buffer, size, flags, &done));
    return result;
}

Ref<IND2MemoryWindow> Side::new_window()
{
    return made<IND2MemoryWindow>(
        [&](void** out) { return adapter->CreateMemoryWindow(IID_IND2MemoryWindow, out); });
}

Ref<IND2SharedReceiveQueue> Side::new_srq(ULONG depth, ULONG threshold)
{
    return made<IND2SharedReceiveQueue>([&](void** out) {
        return adapter->CreateSharedReceiveQueue(IID_IND2SharedReceiveQueue, file, depth, 1,
                                                 threshold, 0, 0, out);
    });
}

Ref<IND2Connector> Side::new_connector()
{
    return made<IND2Connector>(
        [&](void** out) { return adapter->CreateConnector(IID_IND2Connector, file, out); });
}

Ref<IND2Listener> Side::new_listener()
{
    return made<IND2Listener>(
        [&](void** out) { return adapter->CreateListener(IID_IND2Listener, file, out); });
}

Address Side::listen()
{
    if (!listener) {
        listener = new_listener();
        must(listener->Bind(address.get(), address.size));
        must(listener->Listen(0));
    }
    Address bound;
    must(listener->GetLocalAddress(bound.out(), &bound.size));
    return bound;
}

void Side::await_request()
{
    request.succeed(listener->GetConnectionRequest(connector.get(), &request));
}

HRESULT Side::connect(const Address& peer, ULONG inbound, ULONG outbound, std::string_view data)
{
    connector->Bind(address.get(), address.size); // Refused on a second try.
    return connector->Connect(qp.get(), peer.get(), peer.size, inbound, outbound, data.data(),
                              static_cast<ULONG>(data.size()), &request);
}

HRESULT Side::accept(ULONG inbound, ULONG outbound, std::string_view data)
{
    return connector->Accept(qp.get(), inbound, outbound, data.data(),
                             static_cast<ULONG>(data.size()), &request);
}

std::string Side::peer_data()
{
    std::string data(256, '\0');
    ULONG size = 256;
    must(connector->GetPrivateData(data.data(), &size));
    data.resize(size);
    return data;
}

std::pair<ULONG, ULONG> Side::read_limits()
{
    std::pair<ULONG, ULONG> limits;
    must(connector->GetReadLimits(&limits.first, &limits.second));
    return limits;
}

ND2_SGE Side::piece(std::size_t offset, ULONG length)
{
    return {&memory[offset], length, region->GetLocalToken()};
}

UINT64 Side::remote(std::size_t offset) const
{
    return reinterpret_cast<UINT_PTR>(&memory[offset]);
}

ND2_RESULT Side::next_result()
{
    ND2_RESULT result{};
    for (Request notified; cq->GetResults(&result, 1) == 0;)
        notified.succeed(cq->Notify(ND_CQ_NOTIFY_ANY, &notified));
    return result;
}

void exchange_offers(Side& active, Side& passive)
{
    const HRESULT connecting = active.connect(passive.listen());
    passive.await_request();
    must(passive.accept() == ND_PENDING ? ND_SUCCESS : ND_UNSUCCESSFUL);
    active.request.succeed(connecting);
}

void establish(Side& active, Side& passive)
{
    exchange_offers(active, passive);
    active.request.succeed(active.connector->CompleteConnect(&active.request));
    passive.request.succeed();
}

} // namespace ndcm::tests
