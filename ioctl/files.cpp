#include <ioctl/files.hpp>

#include <ioctl/abi.hpp>
#include <ioctl/process.hpp>

namespace ndcm::ioctl {
namespace {

constexpr std::size_t max_files = std::size_t{1} << 22U;

struct Device {
    std::unordered_map<ndcm_file, std::shared_ptr<File>> files;
    std::weak_ptr<Engine> engine;
};

/// No static object: a program may exit while its other threads are in the device.
constinit Device* the_device = nullptr;

Device& device()
{
    if (the_device == nullptr) {
        watch_forks(); // Done at load time. This call gets that code into a static link.
        the_device = std::make_unique<Device>().release();
    }
    return *the_device;
}

} // namespace

ndcm_file open_file(std::shared_ptr<Engine>& engine)
{
    require(device().files.size() < max_files, NDCM_STATUS_INSUFFICIENT_RESOURCES,
            "the device has 4194304 open files; close some");
    engine = device().engine.lock();
    if (!engine) device().engine = engine = std::make_shared<Engine>();

    const ndcm_file file = new_handle();
    device().files.emplace(file, std::make_shared<File>(engine));
    return file;
}

std::shared_ptr<File> get_file(ndcm_file file)
{
    std::shared_ptr<File> found = get_any_file(file);
    require_own(found->engine());
    return found;
}

std::shared_ptr<File> get_any_file(ndcm_file file)
{
    std::shared_ptr<File> found = find_file(file);
    require(found != nullptr, NDCM_STATUS_INVALID_HANDLE, "the file is not open");
    return found;
}

std::shared_ptr<File> find_file(ndcm_file file)
{
    const auto found = device().files.find(file);
    return found == device().files.end() ? nullptr : found->second;
}

File::Engines close_file(ndcm_file file)
{
    const std::shared_ptr<File> closing = get_any_file(file);
    device().files.erase(file);
    return closing->close();
}

void require_own(Engine& engine)
{
    if (!engine.is_inherited()) return;
    require(
        engine.may_restart(), NDCM_STATUS_INVALID_HANDLE,
        "this process inherited the file through fork(), and can only close it; open the device "
        "anew. A file with a listener on roce passes to the child once the parent has ended");

    for (const auto& [id, file] : device().files) {
        if (&file->engine() != &engine) continue;
        file->cancel(NDCM_ANY_TAG);
        if (device().engine.expired()) device().engine = file->shared_engine();
    }
    engine.restart();
}

void inherit_files()
{
    if (the_device == nullptr) return;
    the_device->engine.reset();
    for (const auto& [id, file] : the_device->files) file->inherit();
}

void free_idle_device()
{
    const File::Lock lock{device_mutex, std::try_to_lock};
    if (!lock || the_device == nullptr || !the_device->files.empty()) return;
    std::unique_ptr<Device>{std::exchange(the_device, nullptr)}.reset();
    free_abis();
}

} // namespace ndcm::ioctl
