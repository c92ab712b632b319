// What the headers give without the library: ComPtr, lists and intrinsics.
#include "support.hpp"

#include <intrin.h>
#include <wrl/client.h>

namespace {

using Microsoft::WRL::ComPtr;

struct Counted final : IUnknown {
    HRESULT QueryInterface(REFIID iid, LPVOID* out) override
    {
        *out = iid == IID_IUnknown ? this : nullptr;
        return *out != nullptr ? (AddRef(), S_OK) : E_NOINTERFACE;
    }
    ULONG AddRef() override { return ++references; }
    ULONG Release() override { return --references; }

    ULONG references = 0;
};

struct Item {
    int number;
    LIST_ENTRY entry;
};

int number_at(LIST_ENTRY* entry)
{
    return CONTAINING_RECORD(entry, Item, entry)->number;
}

} // namespace

TEST_CASE("each ComPtr holds one reference, however it came by it")
{
    Counted object;
    {
        ComPtr<Counted> first{&object};
        ComPtr<IUnknown> second = first;
        CHECK((object.references == 2 && first == second && first != nullptr));
        ComPtr<Counted> third = std::move(first);
        first = third;
        CHECK(object.references == 3);

        CHECK(first.Reset() == 2);
        CHECK((!first && first.Reset() == 0));
        first.Attach(third.Detach());
        CHECK((object.references == 2 && first.Get() == &object && third == nullptr));
        CHECK(first.CopyTo(&third) == S_OK);
        CHECK(first.CopyTo(second.ReleaseAndGetAddressOf()) == S_OK);
        CHECK(object.references == 3);
        CHECK(first.AsIID(IID_IClassFactory, &second) == E_NOINTERFACE);
        CHECK((object.references == 2 && !second));
    }
    CHECK(object.references == 0);
}

TEST_CASE("a ComPtr that is an out argument releases what it held")
{
    Counted old;
    Counted fresh;
    ComPtr<IUnknown> pointer{&old};
    CHECK(fresh.QueryInterface(IID_IUnknown, &pointer) == S_OK);
    CHECK((old.references == 0 && fresh.references == 1 && pointer.Get() == &fresh));
    pointer = nullptr;
    CHECK(fresh.references == 0);
}

TEST_CASE("a list takes and gives entries at both ends")
{
    std::array items{Item{1, {}}, Item{2, {}}, Item{3, {}}, Item{4, {}}};
    LIST_ENTRY list;
    InitializeListHead(&list);
    CHECK((IsListEmpty(&list) && RemoveHeadList(&list) == &list && RemoveTailList(&list) == &list));
    InsertTailList(&list, &items[1].entry);
    InsertTailList(&list, &items[2].entry);
    InsertHeadList(&list, &items[0].entry);
    InsertTailList(&list, &items[3].entry);

    CHECK_FALSE(RemoveEntryList(&items[1].entry));
    CHECK(number_at(RemoveHeadList(&list)) == 1);
    CHECK(number_at(RemoveTailList(&list)) == 4);
    CHECK((number_at(list.Flink) == 3 && number_at(list.Blink) == 3 && !IsListEmpty(&list)));
    CHECK(RemoveEntryList(list.Flink));
    CHECK(IsListEmpty(&list));
}

TEST_CASE("bit scans and counts work at their own width")
{
    ULONG place = 99;
    unsigned long wide_place = 99;
    constexpr UINT64 high = UINT64{3} << 40;
    CHECK((!_BitScanForward(&place, high) && place == 99));
    CHECK((_BitScanForward(&place, 12U) && place == 2));
    CHECK((_BitScanReverse(&wide_place, 12U) && wide_place == 3));
    CHECK((_BitScanForward64(&place, high) && place == 40));
    CHECK((_BitScanReverse64(&place, high) && place == 41));
    CHECK((__popcnt(7U) == 3 && __popcnt64(high) == 2));
}
