// The table of open files, from the functions of uapi/device.h to fork() and dlclose().
#include <ioctl/device.hpp>

#include <ioctl/abi.hpp>
#include <ioctl/objects/memory.hpp>

namespace ndcm::ioctl {
namespace {

constexpr std::size_t max_files = std::size_t{1} << 22U;

struct Device {
    std::vector<Abi> abis{nd_version_1(), ibal_version(6), ibal_version(7), ibal_version(13)};
    Abi queries = query_calls();
    std::unordered_map<ndcm_file, std::shared_ptr<File>> files;
    std::weak_ptr<Engine> engine; // For the files that are opened from now on.
};

/// No static object: a program may exit while its other threads are in the device.
constinit Device* the_device = nullptr;
thread_local bool is_forking = false;

Device& device()
{
    if (the_device == nullptr) the_device = std::make_unique<Device>().release();
    return *the_device;
}

/// Unlike get_file(), it also gives an inherited one.
std::shared_ptr<File> get_any_file(ndcm_file file)
{
    std::shared_ptr<File> found = find_file(file);
    require(found != nullptr, NDCM_STATUS_INVALID_HANDLE, "the file is not open");
    return found;
}

void after_fork(void (*resume)())
{
    if (!std::exchange(is_forking, false)) return;
    const Uncancellable uncancellable;
    resume();
    Mw::unlock_all();
    device_mutex.unlock();
}

/// It runs no callback and starts no thread, since the child may only be going to exec.
void become_child()
{
    Engine::inherit_all();
    skip_parents_handles();
    if (the_device == nullptr) return;
    the_device->engine.reset();
    for (const auto& [id, file] : the_device->files) file->inherit();
}

/// Frees the tables if nothing uses them, so that dlclose() leaves nothing behind. The priority
/// puts this after the destructors of statics, which may close files.
[[gnu::destructor(102)]] void on_unload()
{
    const std::unique_lock held{device_mutex, std::try_to_lock};
    if (held && the_device != nullptr && the_device->files.empty() && the_device->engine.expired())
        std::unique_ptr<Device>{std::exchange(the_device, nullptr)}.reset();
}

} // namespace

/// A program and its library may each have a copy of the device, and share one by interposition.
/// So this has external linkage, and works once.
void watch_forks()
{
    static constinit bool is_watching = false;
    if (std::exchange(is_watching, true)) return;
    pthread_atfork(
        ndcm_prepare_fork, [] { after_fork(Engine::resume_all); },
        [] { after_fork(become_child); });
}

/// After ndi's priority, so that fork() takes our locks before ndi's.
[[gnu::constructor(102)]] static void on_load()
{
    watch_forks();
}

const std::vector<Abi>& known_abis()
{
    return device().abis;
}

const Abi& query_abi()
{
    return device().queries;
}

std::shared_ptr<File> find_file(ndcm_file file)
{
    const auto found = device().files.find(file);
    return found == device().files.end() ? nullptr : found->second;
}

std::shared_ptr<File> get_file(ndcm_file file)
{
    std::shared_ptr<File> found = get_any_file(file);
    require_own(*found->engine());
    return found;
}

void require_own(Engine& engine)
{
    if (!engine.is_inherited()) return;
    require(
        engine.may_restart(), NDCM_STATUS_INVALID_HANDLE,
        "this process inherited the file through fork(), and can only close it; open the device "
        "anew. A file with a listener on roce passes to the child once the parent has ended");

    for (const auto& [id, file] : device().files) {
        if (file->engine().get() != &engine) continue;
        file->cancel(NDCM_ANY_TAG);
        if (device().engine.expired()) device().engine = file->engine();
    }
    engine.restart();
}

} // namespace ndcm::ioctl

using namespace ndcm::ioctl;

void ndcm_prepare_fork()
{
    // A callback has the lock already, and its child may only exec or _exit.
    if (in_callback || std::exchange(is_forking, true)) return;
    const Uncancellable uncancellable;
    std::unique_lock held{device_mutex};
    Engine::pause_all(held);
    Mw::lock_all();
    static_cast<void>(held.release());
}

ndcm_status ndcm_open(ndcm_file* file)
{
    return enter([&](DeviceLock& lock) {
        require_pointer(file != nullptr);
        require(device().files.size() < max_files, NDCM_STATUS_INSUFFICIENT_RESOURCES,
                "the device has 4194304 open files; close some");
        lock.engine = device().engine.lock();
        if (!lock.engine) device().engine = lock.engine = std::make_shared<Engine>();
        *file =
            device().files.emplace(new_handle(), std::make_shared<File>(lock.engine)).first->first;
    });
}

ndcm_status ndcm_close(ndcm_file file)
{
    return enter([&](DeviceLock& lock) {
        const std::shared_ptr<File> closing = get_any_file(file);
        device().files.erase(file);
        closing->close(lock);
    });
}

ndcm_status ndcm_ioctl(ndcm_file file, uint32_t code, const void* in, uint32_t in_size, void* out,
                       uint32_t out_size, uint32_t* bytes, uint64_t tag)
{
    Output output;
    const ndcm_status status = enter([&](DeviceLock& lock) {
        const std::shared_ptr<File> held = get_any_file(file);
        require_pointer((in != nullptr || in_size == 0) && (out != nullptr || out_size == 0));
        output = Output{{static_cast<std::byte*>(out), out_size}};
        return dispatch(*held, lock, code, {static_cast<const std::byte*>(in), in_size}, output,
                        tag);
    });
    if (bytes != nullptr) *bytes = output.count();
    return status;
}

ndcm_status ndcm_wait(ndcm_file file, uint64_t tag, int32_t timeout_ms, ndcm_result* result)
{
    return enter([&](DeviceLock& lock) {
        const std::shared_ptr<File> held = get_file(file);
        require_pointer(result != nullptr);
        return held->wait(lock, tag, timeout_ms, *result);
    });
}

ndcm_status ndcm_cancel(ndcm_file file, uint64_t tag)
{
    return enter([&](DeviceLock&) {
        require(get_file(file)->cancel(tag), NDCM_STATUS_NOT_FOUND, "no such call is pending");
    });
}

ndcm_status ndcm_descriptor(ndcm_file file, int* descriptor)
{
    return enter([&](DeviceLock&) {
        require_pointer(descriptor != nullptr);
        *descriptor = get_file(file)->descriptor();
    });
}

ndcm_status ndcm_set_callback(ndcm_file file, ndcm_callback* callback, void* context)
{
    return enter([&](DeviceLock&) {
        require_pointer(callback != nullptr);
        get_file(file)->set_callback(callback, context);
    });
}
