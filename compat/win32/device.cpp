// CreateFile and DeviceIoControl.
#include <compat/win32/device_file.hpp>
#include <compat/win32/path.hpp>
#include <compat/win32/text.hpp>
#include <uapi/ndcm.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

using namespace ndcm::compat::win32;

namespace {

/// A file that the client opened itself, and that nothing else holds.
class OpenedFile final : public DeviceFile {
public:
    OpenedFile(ndcm_file file, bool is_overlapped) : DeviceFile{file}, is_overlapped_{is_overlapped}
    {}

    void close() override { close_device(); }
    [[nodiscard]] bool is_overlapped() const { return is_overlapped_; }

private:
    bool is_overlapped_;
};

template <class Char>
HANDLE open(const Char* name, DWORD access, DWORD disposition, DWORD flags)
try {
    if (name == nullptr) return fail(ERROR_INVALID_PARAMETER, INVALID_HANDLE_VALUE);
    const auto is = [name = std::basic_string_view{name}](std::string_view lower_case) {
        return std::ranges::equal(name, lower_case, [](Char typed, char wanted) {
            return typed == wanted || (typed >= 'A' && typed <= 'Z' && typed - 'A' + 'a' == wanted);
        });
    };
    if (!is(R"(\\.\networkdirect)") && !is(R"(\\.\ibal)")) {
        return disposition == OPEN_EXISTING ? open_for_attributes(convert<char>(name), access)
                                            : fail(ERROR_NOT_SUPPORTED, INVALID_HANDLE_VALUE);
    }
    if (disposition != OPEN_EXISTING) return fail(ERROR_INVALID_PARAMETER, INVALID_HANDLE_VALUE);

    ndcm_file file = 0;
    if (!report(ndcm_open(&file))) return INVALID_HANDLE_VALUE;
    return add_device_file<OpenedFile>(file, (flags & FILE_FLAG_OVERLAPPED) != 0);
} catch (const std::bad_alloc&) {
    return fail(ERROR_NOT_ENOUGH_MEMORY, INVALID_HANDLE_VALUE);
}

/// Two codes name another file, by its HANDLE. For those, gives the input with the device's name.
std::vector<std::byte> with_device_file(DWORD code, std::span<const std::byte> input)
{
    const std::size_t at =
        code == NDCM_ND_PROVIDER_BIND_FILE ? offsetof(ndcm_nd_handle, handle) : 0;
    if ((at == 0 && code != NDCM_IBAL_BIND_ND) || input.size() < at + sizeof(HANDLE)) return {};

    HANDLE handle = nullptr;
    std::memcpy(static_cast<void*>(&handle), &input[at], sizeof handle);
    const ndcm_file file = NdcmDeviceFile(handle);
    std::vector<std::byte> changed{input.begin(), input.end()};
    std::memcpy(&changed[at], &file, sizeof file);
    return changed;
}

NTSTATUS control(DeviceFile& file, DWORD code, std::span<const std::byte> input,
                 std::span<std::byte> output, DWORD* returned, OVERLAPPED* overlapped)
{
    const std::vector<std::byte> changed = with_device_file(code, input);
    if (!changed.empty()) input = changed;

    if (overlapped == nullptr) {
        return ndcm_ioctl(file.id(), code, input.data(), static_cast<DWORD>(input.size()),
                          output.data(), static_cast<DWORD>(output.size()), returned, NDCM_BLOCK);
    }
    const NTSTATUS status = file.start(code, input, output, *overlapped, nullptr, returned);
    const auto* opened = dynamic_cast<OpenedFile*>(&file);
    if (status != STATUS_PENDING || opened == nullptr || opened->is_overlapped()) return status;

    const NTSTATUS result = result_of(*overlapped, true);
    if (returned != nullptr) *returned = static_cast<DWORD>(overlapped->InternalHigh);
    return result;
}

} // namespace

HANDLE CreateFileA(LPCSTR name, DWORD access, DWORD, LPSECURITY_ATTRIBUTES, DWORD disposition,
                   DWORD flags, HANDLE)
{
    return open(name, access, disposition, flags);
}

HANDLE CreateFileW(LPCWSTR name, DWORD access, DWORD, LPSECURITY_ATTRIBUTES, DWORD disposition,
                   DWORD flags, HANDLE)
{
    return open(name, access, disposition, flags);
}

BOOL DeviceIoControl(HANDLE file, DWORD code, LPVOID input, DWORD input_size, LPVOID output,
                     DWORD output_size, LPDWORD returned, LPOVERLAPPED overlapped)
{
    const auto found = find_handle<DeviceFile>(file);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    if ((input == nullptr && input_size != 0) || (output == nullptr && output_size != 0))
        return fail(ERROR_INVALID_PARAMETER);
    try {
        return report(control(*found, code, {static_cast<const std::byte*>(input), input_size},
                              {static_cast<std::byte*>(output), output_size}, returned,
                              overlapped));
    } catch (const std::bad_alloc&) {
        return fail(ERROR_NOT_ENOUGH_MEMORY);
    }
}

UINT64 NdcmDeviceFile(HANDLE file)
{
    const auto found = find_handle<DeviceFile>(file);
    return found ? found->id() : 0;
}
