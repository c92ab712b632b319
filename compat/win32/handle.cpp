#include <compat/win32/handle.hpp>

#include <compat/win32/error.hpp>
#include <compat/win32/no_destructor.hpp>

#include <windows.h>

#include <mutex>
#include <unordered_map>

namespace ndcm::compat::win32 {

namespace {

constexpr int tag_bits = 2;
constexpr std::uintptr_t last_number = MAXLONG >> tag_bits;

struct Table {
    Mutex mutex;
    std::unordered_map<std::uintptr_t, std::shared_ptr<Object>> objects;
    std::uintptr_t latest = 0;

    void unload()
    {
        const std::lock_guard lock{mutex};
        if (objects.empty()) decltype(objects){}.swap(objects);
    }
};

std::uintptr_t number_of(HANDLE handle)
{
    return reinterpret_cast<std::uintptr_t>(handle) >> tag_bits;
}

std::shared_ptr<Object> remove_handle(HANDLE handle)
{
    auto& table = no_destructor<Table>();
    const std::lock_guard lock{table.mutex};
    auto entry = table.objects.extract(number_of(handle));
    return entry ? std::move(entry.mapped()) : nullptr;
}

} // namespace

HANDLE add_handle(std::shared_ptr<Object> object)
{
    auto& table = no_destructor<Table>();
    const std::lock_guard lock{table.mutex};
    do table.latest = table.latest % last_number + 1;
    while (table.objects.contains(table.latest));
    table.objects.emplace(table.latest, std::move(object));
    return reinterpret_cast<HANDLE>(table.latest << tag_bits); // NOLINT(*-no-int-to-ptr)
}

std::shared_ptr<Object> find_object(HANDLE handle)
{
    if (handle == nullptr) return nullptr;
    auto& table = no_destructor<Table>();
    const std::lock_guard lock{table.mutex};
    const auto entry = table.objects.find(number_of(handle));
    return entry == table.objects.end() ? nullptr : entry->second;
}

} // namespace ndcm::compat::win32

using namespace ndcm::compat::win32;

BOOL CloseHandle(HANDLE handle)
{
    const auto object = remove_handle(handle);
    if (!object) return fail(ERROR_INVALID_HANDLE);
    object->close();
    return TRUE;
}
