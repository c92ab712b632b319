// Programs find a device's network interface by listing /sys/class/infiniband/NAME/device/net.
// For our device that is /sys/class/net, with the other interfaces left out. No file is made.
#include <compat/verbs/call.hpp>
#include <compat/verbs/next_symbol.hpp>
#include <compat/verbs/settings.hpp>

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>

namespace ndcm::compat::verbs {
namespace {

constexpr const char* all_interfaces = "/sys/class/net/";

/// The listings that are open. Every readdir() of the process looks here, so it takes no lock.
constinit std::array<std::atomic<DIR*>, 8> listings{};

/// The C library declares that no path is null, so a plain test would be optimised away. Programs
/// pass null to statx() all the same, to learn whether the kernel has it.
bool is_net_folder(const char* given)
{
    const char* const volatile opaque = given;
    const char* const text = opaque;
    if (text == nullptr) return false;
    std::string_view path = text;
    for (const std::string_view part : {std::string_view{"/sys/class/infiniband/"}, device_name,
                                        std::string_view{"/device/net"}}) {
        if (!path.starts_with(part)) return false;
        path.remove_prefix(part.size());
    }
    return path.empty() || path == "/";
}

const char* real_path(const char* path)
{
    return is_net_folder(path) ? all_interfaces : path;
}

bool replace_listing(DIR* before, DIR* after)
{
    return std::ranges::any_of(listings, [&](std::atomic<DIR*>& place) {
        DIR* expected = before;
        return place == before && place.compare_exchange_strong(expected, after);
    });
}

template <class Entry>
Entry* read_entry(DIR* folder, Entry* (*read_next)(DIR*))
{
    const auto is_this = [&](const std::atomic<DIR*>& place) { return place == folder; };
    if (std::ranges::none_of(listings, is_this)) return read_next(folder);

    const int callers_error = errno;
    std::string ours;
    if (to_errno([&] { ours = Settings::get().interface(); }) != 0) return nullptr;
    errno = callers_error;
    for (;;) {
        Entry* const entry = read_next(folder);
        if (entry == nullptr || entry->d_name[0] == '.' || entry->d_name == ours) return entry;
    }
}

} // namespace
} // namespace ndcm::compat::verbs

namespace front = ndcm::compat::verbs;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" {

int stat(const char* path, struct stat* status) noexcept
{
    return front::next_symbol<stat>("stat")(front::real_path(path), status);
}

int stat64(const char* path, struct stat64* status) noexcept
{
    return front::next_symbol<stat64>("stat64")(front::real_path(path), status);
}

int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) noexcept
{
    return front::next_symbol<statx>("statx")(folder, front::real_path(path), flags, mask, status);
}

DIR* opendir(const char* path)
{
    const bool is_ours = front::is_net_folder(path);
    DIR* const folder =
        front::next_symbol<opendir>("opendir")(is_ours ? front::all_interfaces : path);
    if (!is_ours || folder == nullptr || front::replace_listing(nullptr, folder)) return folder;
    closedir(folder);
    errno = EMFILE;
    return nullptr;
}

dirent* readdir(DIR* folder)
{
    return front::read_entry(folder, front::next_symbol<readdir>("readdir"));
}

dirent64* readdir64(DIR* folder)
{
    return front::read_entry(folder, front::next_symbol<readdir64>("readdir64"));
}

int closedir(DIR* folder)
{
    front::replace_listing(folder, nullptr);
    return front::next_symbol<closedir>("closedir")(folder);
}

} // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
