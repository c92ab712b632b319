// The Nd* functions, the provider, the adapter, and COM's rules.
#include "catch.hpp"
#include "side.hpp"

#include <filesystem>
#include <span>

namespace ndcm::tests {
namespace {

/// The list that `query(list, size)` gives, by the rule for sizes.
template <class Size>
std::vector<Address> listed(const auto& query)
{
    Size size = 0;
    const HRESULT status = query(nullptr, &size);
    if (status == ND_SUCCESS && size == 0) return {};
    REQUIRE(Hr{status} == ND_BUFFER_OVERFLOW);

    const auto buffer = std::make_unique<char[]>(size);
    auto* const list = reinterpret_cast<SOCKET_ADDRESS_LIST*>(buffer.get());
    Size too_small = size - 1;
    CHECK(query(list, &too_small) == ND_BUFFER_OVERFLOW);
    CHECK(too_small == size);
    REQUIRE(query(list, &size) == ND_SUCCESS);

    std::vector<Address> all;
    for (const SOCKET_ADDRESS& entry :
         std::span{&list->Address[0], static_cast<std::size_t>(list->iAddressCount)}) {
        Address& address = all.emplace_back();
        address.size = static_cast<ULONG>(entry.iSockaddrLength);
        memcpy(address.out(), entry.lpSockaddr, address.size);
    }
    return all;
}

std::vector<Address> addresses(DWORD flags)
{
    return listed<SIZE_T>(
        [&](auto list, SIZE_T* size) { return NdQueryAddressList(flags, list, size); });
}

bool is_loopback(const Address& address)
{
    return address == Address{"127.0.0.1"} || address == Address{"::1"};
}

/// An object that the provider did not make.
struct Foreign final : IUnknown {
    HRESULT QueryInterface(REFIID, LPVOID*) override { return E_NOINTERFACE; }
    ULONG AddRef() override { return 1; }
    ULONG Release() override { return 1; }
};

const Address elsewhere{"203.0.113.1"};

TEST_CASE("the Nd functions work between a startup and its cleanup, which are counted")
{
    const Address local = test_address();
    SIZE_T size = 0;
    void* adapter = nullptr;
    REQUIRE(NdStartup() == ND_SUCCESS);
    REQUIRE(NdStartup() == ND_SUCCESS);
    CHECK(NdCleanup() == ND_SUCCESS);
    CHECK(NdCheckAddress(local.get(), local.size) == ND_SUCCESS);
    CHECK(DllCanUnloadNow() == S_FALSE);
    NdFlushProviders();
    CHECK(NdCleanup() == ND_SUCCESS);

    CHECK(DllCanUnloadNow() == S_OK);
    CHECK(NdCleanup() == ND_DEVICE_NOT_READY);
    CHECK(NdCheckAddress(local.get(), local.size) == ND_DEVICE_NOT_READY);
    CHECK(NdQueryAddressList(0, nullptr, &size) == ND_DEVICE_NOT_READY);
    CHECK(NdResolveAddress(local.get(), local.size, nullptr, &size) == ND_DEVICE_NOT_READY);
    CHECK(NdOpenAdapter(IID_IND2Adapter, local.get(), local.size, &adapter) == ND_DEVICE_NOT_READY);
}

TEST_CASE("objects go on working after the last cleanup")
{
    Side side;
    REQUIRE(NdCleanup() == ND_SUCCESS);
    CHECK(side.new_qp()->Flush() == ND_SUCCESS);
    REQUIRE(NdStartup() == ND_SUCCESS);
}

TEST_CASE_METHOD(Started, "address lists put hardware first and loopback last", "[automatic]")
{
    const std::vector<Address> all = addresses(0);
    CHECK(std::ranges::count(all, test_address()) == 1);
    for (const Address& address : all)
        CHECK(NdCheckAddress(address.get(), address.size) == ND_SUCCESS);
    CHECK(std::ranges::is_sorted(all, {}, is_loopback));

    const std::vector<Address> hardware = addresses(ND_QUERY_EXCLUDE_EMULATOR_ADDRESSES);
    CHECK(std::ranges::mismatch(hardware, all).in1 == hardware.end());
    CHECK(std::ranges::none_of(hardware, is_loopback));
    CHECK(std::ranges::count(hardware, test_address()) == (is_loopback(test_address()) ? 0 : 1));

    CHECK(addresses(ND_QUERY_EXCLUDE_NDv1_ADDRESSES) == all);
    CHECK(addresses(ND_QUERY_EXCLUDE_NDv1_ADDRESSES | ND_QUERY_EXCLUDE_NDv2_ADDRESSES).empty());
    CHECK(NdQueryAddressList(0, nullptr, nullptr) == ND_INVALID_PARAMETER);
}

TEST_CASE_METHOD(Started, "an address is resolved to port 0, and a bad one is refused")
{
    const Address peer = test_address().with_port(80);
    Address local;
    SIZE_T size = 15;
    CHECK(NdResolveAddress(peer.get(), peer.size, local.out(), &size) == ND_BUFFER_OVERFLOW);
    REQUIRE(NdResolveAddress(peer.get(), peer.size, local.out(), &size) == ND_SUCCESS);
    local.size = static_cast<ULONG>(size);
    CHECK(local == test_address());

    Address unknown = peer;
    unknown.value.si_family = AF_UNIX;
    void* adapter = &size;
    CHECK(NdResolveAddress(nullptr, 16, local.out(), &size) == ND_INVALID_ADDRESS);
    CHECK(NdCheckAddress(peer.get(), 15) == ND_INVALID_PARAMETER_2);
    CHECK(NdCheckAddress(Address{"::1"}.get(), 27) == ND_INVALID_PARAMETER_2);
    CHECK(NdCheckAddress(unknown.get(), 28) == ND_INVALID_ADDRESS);
    CHECK(NdCheckAddress(elsewhere.get(), 16) == ND_INVALID_ADDRESS);
    CHECK(NdOpenAdapter(IID_IND2Adapter, elsewhere.get(), 16, &adapter) == ND_INVALID_ADDRESS);
    CHECK(adapter == nullptr);
    CHECK(NdOpenAdapter(IID_IND2Listener, peer.get(), 16, &adapter) == E_NOINTERFACE);
    CHECK(NdOpenAdapter(IID_IND2Adapter, peer.get(), 16, nullptr) == ND_INVALID_PARAMETER);
}

TEST_CASE("the provider of version 2 opens an adapter, which outlives it")
{
    auto provider = made<IND2Provider>(
        [](void** out) { return DllGetClassObject(GUID_NULL, IID_IND2Provider, out); });
    const Address local = test_address();
    CHECK(std::ranges::count(listed<ULONG>([&](auto list, ULONG* size) {
                                 return provider->QueryAddressList(list, size);
                             }),
                             local) == 1);

    UINT64 id = 0;
    void* none = nullptr;
    CHECK(provider->ResolveAddress(elsewhere.get(), 16, &id) == ND_INVALID_ADDRESS);
    CHECK(provider->ResolveAddress(local.get(), local.size, nullptr) == ND_INVALID_PARAMETER);
    CHECK(provider->OpenAdapter(IID_IND2Adapter, 1, &none) == ND_INVALID_PARAMETER);
    CHECK(DllGetClassObject(GUID_NULL, IID_IND2Adapter, &none) == E_NOINTERFACE);
    REQUIRE(provider->ResolveAddress(local.with_port(80).get(), local.size, &id) == ND_SUCCESS);

    const auto adapter = made<IND2Adapter>(
        [&](void** out) { return provider->OpenAdapter(IID_IND2Adapter, id, out); });
    provider.reset();
    ND2_ADAPTER_INFO info{ND_VERSION_2};
    ULONG size = sizeof info;
    REQUIRE(adapter->Query(&info, &size) == ND_SUCCESS);
    CHECK(info.AdapterId == id);
    CHECK(listed<ULONG>([&](auto list, ULONG* room) {
              return adapter->QueryAddressList(list, room);
          }) == std::vector{local});
}

TEST_CASE("the provider of version 1 comes from a class factory")
{
    const auto factory = made<IClassFactory>(
        [](void** out) { return DllGetClassObject(GUID_NULL, IID_IClassFactory, out); });
    void* none = nullptr;
    CHECK(factory->CreateInstance(factory.get(), IID_INDProvider, &none) == CLASS_E_NOAGGREGATION);
    CHECK(factory->LockServer(FALSE) == S_OK);
    const auto provider = made<INDProvider>(
        [&](void** out) { return factory->CreateInstance(nullptr, IID_INDProvider, out); });

    const Address local = test_address();
    CHECK(std::ranges::count(listed<SIZE_T>([&](auto list, SIZE_T* size) {
                                 return provider->QueryAddressList(list, size);
                             }),
                             local) == 1);
    INDAdapter* adapter = nullptr;
    CHECK(provider->OpenAdapter(elsewhere.get(), 16, &adapter) == ND_INVALID_ADDRESS);
    REQUIRE(provider->OpenAdapter(local.get(), local.size, &adapter) == ND_SUCCESS);
    CHECK(adapter->Release() == 0);
}

TEST_CASE_METHOD(Side, "the adapter's limits are what clients need, and can all be had at once")
{
    CHECK((info.AdapterFlags & ND_ADAPTER_FLAG_IN_ORDER_DMA_SUPPORTED) != 0);
    CHECK(info.MaxReceiveQueueDepth == info.MaxInitiatorQueueDepth);
    CHECK(std::min(info.MaxReceiveQueueDepth, info.MaxCompletionQueueDepth) % 2 == 1);
    CHECK(info.InlineRequestThreshold <= info.MaxInlineDataSize);
    CHECK((info.MaxInitiatorSge >= 2 && info.MaxReadSge >= 1 && info.MaxInboundReadLimit >= 1));
    CHECK((info.MaxCallerData == 56 && info.MaxCalleeData == 148));

    cq = new_cq(info.MaxCompletionQueueDepth);
    CHECK(made<IND2QueuePair>([&](void** out) {
        return adapter->CreateQueuePair(IID_IND2QueuePair, cq.get(), cq.get(), nullptr,
                                        info.MaxReceiveQueueDepth, info.MaxInitiatorQueueDepth,
                                        info.MaxReceiveSge, info.MaxInitiatorSge,
                                        info.MaxInlineDataSize, out);
    }));

    ND2_ADAPTER_INFO other{7};
    ULONG size = 0;
    CHECK(adapter->Query(nullptr, &size) == ND_BUFFER_OVERFLOW);
    CHECK(size == sizeof other);
    CHECK(adapter->Query(&other, &size) == ND_NOT_SUPPORTED);
    CHECK(adapter->Query(&other, nullptr) == ND_INVALID_PARAMETER);
}

TEST_CASE_METHOD(Side, "a create names the parameter at fault, and gives no object")
{
    Foreign foreign;
    void* out = nullptr;
    const auto srq = new_srq(4, 0);
    const auto create_qp = [&](IUnknown* first, IUnknown* second, std::array<ULONG, 5> n) {
        return Hr{adapter->CreateQueuePair(IID_IND2QueuePair, first, second, nullptr, n[0], n[1],
                                           n[2], n[3], n[4], &out)};
    };
    const auto create_with_srq = [&](IUnknown* shared, std::array<ULONG, 3> n) {
        return Hr{adapter->CreateQueuePairWithSrq(IID_IND2QueuePair, cq.get(), cq.get(), shared,
                                                  nullptr, n[0], n[1], n[2], &out)};
    };
    const ULONG depth = info.MaxReceiveQueueDepth + 1;
    const ULONG sge = info.MaxReceiveSge + 1;
    const ULONG send_sge = info.MaxInitiatorSge + 1;
    const ULONG bytes = info.MaxInlineDataSize + 1;

    CHECK(create_qp(nullptr, cq.get(), {}) == ND_INVALID_PARAMETER_2);
    CHECK(create_qp(cq.get(), &foreign, {}) == ND_INVALID_PARAMETER_3);
    CHECK(create_qp(cq.get(), region.get(), {}) == ND_INVALID_PARAMETER_3);
    CHECK(create_qp(cq.get(), cq.get(), {depth}) == ND_INVALID_PARAMETER_5);
    CHECK(create_qp(cq.get(), cq.get(), {1, depth}) == ND_INVALID_PARAMETER_6);
    CHECK(create_qp(cq.get(), cq.get(), {1, 1, sge}) == ND_INVALID_PARAMETER_7);
    CHECK(create_qp(cq.get(), cq.get(), {1, 1, 1, send_sge}) == ND_INVALID_PARAMETER_8);
    CHECK(create_qp(cq.get(), cq.get(), {1, 1, 1, 1, bytes}) == ND_INVALID_PARAMETER_9);
    CHECK(create_with_srq(cq.get(), {}) == ND_INVALID_PARAMETER_4);
    CHECK(create_with_srq(srq.get(), {depth}) == ND_INVALID_PARAMETER_6);
    CHECK(create_with_srq(srq.get(), {1, send_sge}) == ND_INVALID_PARAMETER_7);
    CHECK(create_with_srq(srq.get(), {1, 1, bytes}) == ND_INVALID_PARAMETER_8);

    for (const ULONG wrong : {0U, info.MaxCompletionQueueDepth + 1})
        CHECK(adapter->CreateCompletionQueue(IID_IND2CompletionQueue, file, wrong, 0, 0, &out) ==
              ND_INVALID_PARAMETER_3);
    CHECK(adapter->CreateSharedReceiveQueue(IID_IND2SharedReceiveQueue, file, 0, 1, 0, 0, 0,
                                            &out) == ND_INVALID_PARAMETER_3);
    CHECK(adapter->CreateSharedReceiveQueue(IID_IND2SharedReceiveQueue, file, 1, sge, 0, 0, 0,
                                            &out) == ND_INVALID_PARAMETER_4);
    CHECK(adapter->CreateMemoryRegion(IID_IND2MemoryRegion, request.hEvent, &out) ==
          ND_INVALID_HANDLE);
    CHECK(adapter->CreateMemoryWindow(IID_IND2MemoryRegion, &out) == E_NOINTERFACE);
    CHECK(adapter->CreateConnector(IID_IND2Connector, nullptr, &out) == ND_INVALID_HANDLE);
    CHECK(adapter->CreateListener(IID_IND2Listener, file, nullptr) == ND_INVALID_PARAMETER);
    CHECK(adapter->CreateOverlappedFile(nullptr) == ND_INVALID_PARAMETER);
    CHECK(out == nullptr);
}

TEST_CASE_METHOD(Side, "every object has one identity, its own interfaces, and a true count")
{
    listen();
    const auto srq = new_srq(4, 0);
    const auto window = new_window();
    const std::vector<std::tuple<IUnknown*, IID, bool>> objects{
        {adapter.get(), IID_IND2Adapter, false},       {cq.get(), IID_IND2CompletionQueue, true},
        {region.get(), IID_IND2MemoryRegion, true},    {window.get(), IID_IND2MemoryWindow, false},
        {srq.get(), IID_IND2SharedReceiveQueue, true}, {qp.get(), IID_IND2QueuePair, false},
        {connector.get(), IID_IND2Connector, true},    {listener.get(), IID_IND2Listener, true}};

    for (const auto& [object, iid, is_overlapped] : objects) {
        const auto answers = [asked = object](REFIID wanted) {
            void* other = asked;
            const HRESULT status = asked->QueryInterface(wanted, &other);
            CHECK(other == (status == S_OK ? asked : nullptr));
            if (status == S_OK) CHECK(asked->Release() == 1);
            return status == S_OK;
        };
        CHECK(answers(IID_IUnknown));
        CHECK(answers(iid));
        CHECK(answers(IID_IND2Overlapped) == is_overlapped);
        CHECK_FALSE(answers(IID_IND2Provider));
        CHECK(object->QueryInterface(iid, nullptr) == E_POINTER);
        CHECK(object->AddRef() == 2);
        CHECK(object->Release() == 1);
    }
}

TEST_CASE_METHOD(Side, "an adapter and a file for each connection cost no descriptor or thread")
{
    const auto count = [] {
        return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}) +
               std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
    };
    const std::ptrdiff_t before = count();
    std::vector<HANDLE> files(200);
    for (HANDLE& left_open : files) {
        must(made<IND2Adapter>([&](void** out) {
                 return NdOpenAdapter(IID_IND2Adapter, address.get(), address.size, out);
             })->CreateOverlappedFile(&left_open));
    }
    CHECK(count() <= before);
    for (HANDLE open : files) CHECK(CloseHandle(open));
}

} // namespace
} // namespace ndcm::tests
