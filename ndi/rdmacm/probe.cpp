#include <ndi/rdmacm/probe.hpp>

#include <ndi/detail/fabric.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/rdmacm/channel.hpp>

#include <filesystem>
#include <fstream>

namespace ndcm::ndi::rdmacm {
namespace {

namespace fs = std::filesystem;
using detail::failure;

// sysfs shows the hardware even to a process that may not open it.
constexpr const char* device_class = "/sys/class/infiniband";

/// Nothing where the folder is missing or forbidden.
std::vector<fs::path> entries(const fs::path& folder)
{
    std::vector<fs::path> result;
    std::error_code error;
    for (fs::directory_iterator at{folder, error}; at != fs::directory_iterator{};
         at.increment(error))
        result.push_back(at->path());
    if (detail::is_shortage(error.value()))
        throw Error{detail::system_failure(Phase::setup, "look for RDMA devices", error.value())};
    std::ranges::sort(result);
    return result;
}

bool is_there(const fs::path& path)
{
    std::error_code error;
    return fs::exists(path, error);
}

std::string first_line(const fs::path& file)
{
    std::string line;
    std::getline(std::ifstream{file}, line);
    return line;
}

bool is_behind(const fs::path& device, const std::string& interface)
{
    // Hardware shares its PCI function with the interface, and Soft-RoCE names it. Bonds and VLANs
    // show only in the GID table.
    if (is_there(device / "device/net" / interface) || first_line(device / "parent") == interface)
        return true;
    for (const fs::path& port : entries(device / "ports")) {
        for (const fs::path& gid : entries(port / "gid_attrs/ndevs")) {
            if (first_line(gid) == interface) return true;
        }
    }
    return false;
}

std::string device_behind(const std::string& interface)
{
    if (interface.empty()) return {};
    for (const fs::path& device : entries(device_class)) {
        if (is_behind(device, interface)) return device.filename();
    }
    return {};
}

bool kernel_serves(const Address& local)
{
    try {
        const Id id = create_id(open_channel());
        sockaddr_storage address = local.with_port(0).to_sockaddr();
        return rdma_bind_addr(id.get(), reinterpret_cast<sockaddr*>(&address)) == 0 &&
               id->verbs != nullptr;
    } catch (const Error& error) {
        if (error.code().category() == boost::system::system_category() &&
            detail::is_shortage(error.code().value()))
            throw;
        return false;
    }
}

} // namespace

std::vector<std::string> usable_devices()
{
    const Channel channel = open_channel();
    int count = 0;
    const std::unique_ptr<ibv_context*, void (*)(ibv_context**)> list{rdma_get_devices(&count),
                                                                      rdma_free_devices};
    if (!list || count == 0) throw Error{why_unavailable(ENODEV)};

    std::vector<std::string> names;
    for (ibv_context* context : std::span{list.get(), static_cast<std::size_t>(count)})
        names.emplace_back(ibv_get_device_name(context->device));
    return names;
}

Failure why_unavailable(int error)
{
    constexpr Phase phase = Phase::setup;
    if (detail::is_shortage(error)) return detail::system_failure(phase, "start librdmacm", error);
    if (!is_there(device_class)) {
        return failure(Errc::no_device, phase,
                       "no RDMA device: the kernel has no RDMA module loaded; load your adapter's "
                       "driver, or use the roce fabric, which needs none");
    }
    const std::vector<fs::path> devices = entries(device_class);
    if (devices.empty()) {
        return failure(
            Errc::no_device, phase,
            "no RDMA device: the kernel's modules are loaded but have found none; add one "
            "with `rdma link add`, or use the roce fabric, which needs none");
    }

    const auto unusable = [&](std::string_view why) {
        return failure(Errc::device_unusable, phase,
                       "the RDMA device {} is present but unusable: {}",
                       devices.front().filename().string(), why);
    };
    if (!is_there("/sys/class/misc/rdma_cm"))
        return unusable("the module rdma_ucm is not loaded; run `modprobe rdma_ucm`");
    if (!is_there("/dev/infiniband/rdma_cm"))
        return unusable("the device node /dev/infiniband/rdma_cm is missing; in a container, pass "
                        "/dev/infiniband through");
    if (error == EACCES || error == EPERM)
        return unusable("this user may not open the device nodes in /dev/infiniband");
    return unusable("libibverbs cannot open it; check its device node in /dev/infiniband, and that "
                    "the package ibverbs-providers is installed");
}

Failure why_not_served(const Address& local)
{
    const std::string interface = detail::interface_of(local);
    if (interface.empty()) return detail::not_local(local);

    const std::string device = device_behind(interface);
    if (device.empty()) {
        return failure(Errc::no_device, Phase::setup,
                       "no RDMA device serves {} on {}; use an address of the device (`ndcm info` "
                       "lists them), or the roce fabric",
                       local.host(), interface);
    }
    return failure(Errc::device_unusable, Phase::setup,
                   "the RDMA device {} is present but will not take {}: its port may be down; see "
                   "`rdma link` and `ip link show {}`",
                   device, local.host(), interface);
}

} // namespace ndcm::ndi::rdmacm

bool ndcm::ndi::detail::hardware_claims(const Address& local)
{
    using namespace rdmacm;
    if (local.ip.is_loopback() || entries(device_class).empty()) return false;
    return local.ip.is_wildcard() || kernel_serves(local) ||
           !device_behind(detail::interface_of(local)).empty();
}
