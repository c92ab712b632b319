// What RDMA hardware this machine has, and what is missing if it cannot be used.
#include <ndi/os/errors.hpp>
#include <ndi/os/machine.hpp>
#include <ndi/rdmacm/causes.hpp>
#include <ndi/rdmacm/channel.hpp>
#include <ndi/rdmacm/fabric.hpp>

#include <fmt/ranges.h>

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace ndcm::ndi::rdmacm {
namespace {

// sysfs shows the devices even to a process that may not open them.

namespace fs = std::filesystem;

constexpr const char* device_class = "/sys/class/infiniband";

/// Nothing where the folder is missing or forbidden.
std::vector<fs::path> entries(const fs::path& folder)
{
    std::vector<fs::path> result;
    std::error_code error;
    for (fs::directory_iterator at{folder, error}; at != fs::directory_iterator{};
         at.increment(error))
        result.push_back(at->path());
    if (os::is_shortage(error.value()))
        throw Error{os::system_failure(Phase::setup, "look for RDMA devices", error.value())};
    std::ranges::sort(result);
    return result;
}

std::string first_line(const fs::path& file)
{
    std::string line;
    std::getline(std::ifstream{file}, line);
    return line;
}

std::string digits_in(const fs::path& file)
{
    std::string text = first_line(file);
    std::erase(text, ':');
    return text;
}

unsigned number_in(const std::string& text)
{
    return static_cast<unsigned>(std::strtoul(text.c_str(), nullptr, 10));
}

std::string to_hex(std::span<const std::uint8_t> bytes)
{
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::vector<std::string> present_devices()
{
    std::vector<std::string> names;
    for (const fs::path& device : entries(device_class)) names.push_back(device.filename());
    return names;
}

bool is_active(const std::string& device, unsigned port)
{
    const fs::path state =
        fs::path{device_class} / device / "ports" / std::to_string(port) / "state";
    // A state that cannot be read is no evidence of a fault.
    const std::string line = first_line(state);
    return line.empty() || line.ends_with("ACTIVE");
}

/// Which network interface belongs to which device, read once.
class Netdevs {
public:
    struct Entry {
        std::string device;
        unsigned port = 1;
        std::string interface;
        std::string identity; // In hex: a GID, or the interface's link address.
    };

    Netdevs()
    {
        for (const fs::path& device : entries(device_class)) {
            for (const fs::path& port : entries(device / "ports")) {
                for (const fs::path& slot : entries(port / "gid_attrs/ndevs")) {
                    std::string interface = first_line(slot);
                    if (interface.empty()) continue;
                    entries_.push_back({device.filename(), number_in(port.filename()),
                                        std::move(interface),
                                        digits_in(port / "gids" / slot.filename())});
                }
            }
            // InfiniBand's GIDs name no interface, but hardware shares its PCI function with them.
            for (const fs::path& net : entries(device / "device/net")) {
                const unsigned port = number_in(first_line(net / "dev_port")) + 1;
                if (first_line(device / "ports" / std::to_string(port) / "link_layer") ==
                    "InfiniBand")
                    entries_.push_back(
                        {device.filename(), port, net.filename(), digits_in(net / "address")});
            }
        }
    }

    /// The entry for an interface of this network namespace, or null. sysfs also names those of
    /// other namespaces, where an "eth0" is not ours.
    [[nodiscard]] const Entry* behind(const os::Interface& interface) const
    {
        for (const Entry& entry : entries_) {
            if (entry.interface != interface.name) continue;

            // A RoCE GID is an IP address, or ends in the link address as an EUI-64. An iWARP GID
            // begins with the link address.
            const std::array<std::uint8_t, 6> mac = os::link_address_of(interface.name);
            const std::string eui = fmt::format("{:02x}{}fffe{}", mac[0] ^ 2U, to_hex({&mac[1], 2}),
                                                to_hex({&mac[3], 3}));
            if (entry.identity == to_hex(interface.address.ip.bytes) ||
                entry.identity.ends_with(eui) || entry.identity.starts_with(to_hex(mac)))
                return &entry;
        }
        return nullptr;
    }

private:
    std::vector<Entry> entries_;
};

using os::Interface;

bool is_there(const char* path)
{
    return access(path, F_OK) == 0;
}

/// This namespace's interfaces that `local` stands for, without loopback.
std::vector<Interface> interfaces_under(const Address& local)
{
    std::vector<Interface> found = os::interfaces();
    std::erase_if(found, [&](const Interface& interface) {
        const Address& address = interface.address;
        const bool covered = local.ip.is_wildcard() ? address.ip.is_v4() || !local.ip.is_v4()
                                                    : address == local.with_port(0);
        return !covered || address.ip.is_loopback();
    });
    return found;
}

/// An id that is bound to the device that serves `local`, or null.
IdHandle bind_to_device(const Address& local)
{
    try {
        IdHandle id = open_id(open_channel());
        sockaddr_storage address = local.with_port(0).to_sockaddr();
        if (rdma_bind_addr(id.get(), reinterpret_cast<sockaddr*>(&address)) == 0)
            return id->verbs != nullptr ? id : nullptr;
        if (os::is_shortage(errno)) os::fail_with_errno("look for RDMA devices");
    } catch (const Error& error) {
        if (os::is_shortage(error.code())) throw;
    }
    return nullptr;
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
    if (os::is_shortage(error)) return os::system_failure(phase, "start librdmacm", error);
    if (!is_there(device_class)) {
        return failure(Errc::no_device, phase,
                       "no RDMA device: the kernel has no RDMA module loaded; load your adapter's "
                       "driver, or use the roce fabric, which needs none");
    }
    const std::vector<std::string> devices = present_devices();
    if (devices.empty()) {
        return failure(
            Errc::no_device, phase,
            "no RDMA device: the kernel's modules are loaded but have found none; add one "
            "with `rdma link add`, or use the roce fabric, which needs none");
    }

    const auto unusable = [&](std::string_view why) {
        return failure(Errc::device_unusable, phase,
                       "the RDMA device {} is present but unusable: {}", devices.front(), why);
    };
    if (!is_there("/sys/class/misc/rdma_cm"))
        return unusable("the module rdma_ucm is not loaded; run `modprobe rdma_ucm`");
    if (!is_there("/dev/infiniband/rdma_cm"))
        return unusable("the device node /dev/infiniband/rdma_cm is missing; in a container, pass "
                        "/dev/infiniband through");
    if (error == EACCES || error == EPERM)
        return unusable("this user may not open the device nodes in /dev/infiniband");
    return unusable("libibverbs cannot open it, and does not say why; check its device node in "
                    "/dev/infiniband, and that the package ibverbs-providers is installed");
}

Failure why_not_served(const Address& local)
{
    const std::string interface = os::Machine::real()->interface_of(local);
    if (interface.empty()) return os::not_local(local);

    const Netdevs netdevs;
    const Netdevs::Entry* entry = netdevs.behind({local, interface});
    if (entry == nullptr) {
        return failure(Errc::no_device, Phase::setup,
                       "no RDMA device serves {} on {}; use an address of the device (`ndcm info` "
                       "lists them), or the roce fabric",
                       local.host(), interface);
    }
    if (!is_active(entry->device, entry->port))
        return port_is_down(Phase::setup, entry->device, entry->port);
    return failure(
        Errc::device_unusable, Phase::setup,
        "the RDMA device {} is present but will not take {}, and the kernel does not say "
        "why; check its node in /dev/infiniband, `rdma link` and `ip address show {}`",
        entry->device, local.host(), interface);
}

void check_served(const Address& wildcard)
{
    std::optional<Failure> fault;
    const std::vector<Interface> interfaces = interfaces_under(wildcard);
    for (const Interface& interface : interfaces) {
        const IdHandle id = bind_to_device(interface.address);
        if (!id) continue;
        const std::string device = ibv_get_device_name(id->verbs->device);
        if (is_active(device, id->port_num)) return;
        fault = port_is_down(Phase::setup, device, id->port_num);
    }
    if (fault) throw Error{*fault};

    const Netdevs netdevs;
    for (const Interface& interface : interfaces) {
        if (netdevs.behind(interface) != nullptr) throw Error{why_not_served(interface.address)};
    }
    fail(Errc::no_device,
         "no RDMA device serves any address that {} stands for here; give the device's "
         "interface one, or use the roce fabric",
         wildcard.host());
}

bool claims(const Address& local)
{
    if (local.ip.is_loopback() || present_devices().empty()) return false;
    if (!local.ip.is_wildcard() && bind_to_device(local)) return true;

    const std::vector<Interface> ours = interfaces_under(local);
    const auto is_served = [](const Interface& one) {
        return bind_to_device(one.address) != nullptr;
    };
    if (local.ip.is_wildcard() && std::ranges::any_of(ours, is_served)) return true;

    // A device that cannot be used claims its addresses too, so that the user learns of it.
    const Netdevs netdevs;
    return std::ranges::any_of(
        ours, [&](const Interface& one) { return netdevs.behind(one) != nullptr; });
}

} // namespace ndcm::ndi::rdmacm
