#include <ioctl/files.hpp>

#include <ioctl/session.hpp>

namespace ndcm::ioctl {
namespace {

constexpr std::size_t max_files = std::size_t{1} << 22U;

struct Device {
    std::unordered_map<ndcm_file, std::shared_ptr<File>> files;
    std::weak_ptr<Engine> engine;
};

/// Never destroyed: a program may exit while its other threads are in the device.
Device& device()
{
    static Device& the_device = *new Device;
    return the_device;
}

} // namespace

ndcm_file open_file()
{
    require(device().files.size() < max_files, NDCM_STATUS_INSUFFICIENT_RESOURCES,
            "the device has 4194304 open files; close some");
    std::shared_ptr<Engine> engine = device().engine.lock();
    if (!engine) device().engine = engine = std::make_shared<Engine>();

    const ndcm_file file = new_handle();
    device().files.emplace(file, std::make_shared<File>(std::move(engine)));
    return file;
}

std::shared_ptr<File> get_file(ndcm_file file)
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

std::shared_ptr<Engine> close_file(ndcm_file file)
{
    const std::shared_ptr<File> closing = get_file(file);
    device().files.erase(file);
    return closing->close();
}

} // namespace ndcm::ioctl
