// The functions of uapi/device.h.
#include <uapi/device.h>

#include <ioctl/abi.hpp>
#include <ioctl/files.hpp>

using namespace ndcm::ioctl;

ndcm_status ndcm_open(ndcm_file* file)
{
    const Uncancellable while_it_stops;
    std::shared_ptr<Engine> engine; // Outlives the lock.
    return enter([&](File::Lock&) {
        require_pointer(file != nullptr);
        *file = open_file(engine);
        return NDCM_STATUS_SUCCESS;
    });
}

ndcm_status ndcm_close(ndcm_file file)
{
    const Uncancellable while_it_stops;
    File::Engines engines; // They outlive the lock.
    return enter([&](File::Lock&) {
        engines = close_file(file);
        return NDCM_STATUS_SUCCESS;
    });
}

ndcm_status ndcm_ioctl(ndcm_file file, uint32_t code, const void* in, uint32_t in_size, void* out,
                       uint32_t out_size, uint32_t* bytes, uint64_t tag)
{
    Output output;
    const ndcm_status status = enter([&](File::Lock& lock) {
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
    return enter([&](File::Lock& lock) {
        const std::shared_ptr<File> held = get_file(file);
        require_pointer(result != nullptr);
        std::optional<std::chrono::milliseconds> timeout;
        if (timeout_ms >= 0) timeout.emplace(timeout_ms);

        const std::optional<ndcm_result> collected = held->wait(lock, tag, timeout);
        if (!collected) return NDCM_STATUS_TIMEOUT;
        *result = *collected;
        return NDCM_STATUS_SUCCESS;
    });
}

ndcm_status ndcm_cancel(ndcm_file file, uint64_t tag)
{
    return enter([&](File::Lock&) {
        require(get_file(file)->cancel(tag), NDCM_STATUS_NOT_FOUND, "no such call is pending");
        return NDCM_STATUS_SUCCESS;
    });
}

ndcm_status ndcm_descriptor(ndcm_file file, int* descriptor)
{
    return enter([&](File::Lock&) {
        require_pointer(descriptor != nullptr);
        *descriptor = get_file(file)->descriptor();
        return NDCM_STATUS_SUCCESS;
    });
}

ndcm_status ndcm_set_callback(ndcm_file file, ndcm_callback* callback, void* context)
{
    return enter([&](File::Lock&) {
        require_pointer(callback != nullptr);
        get_file(file)->set_callback(callback, context);
        return NDCM_STATUS_SUCCESS;
    });
}
