#include <ndi/rdmacm/sysfs.hpp>

#include <ndi/os/errors.hpp>

#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace ndcm::ndi::rdmacm {
namespace {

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
    std::string text;
    for (const std::uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
    return text;
}

/// The first 6 bytes of its link address.
std::array<std::uint8_t, 6> link_address_of(const std::string& interface)
{
    ifreq request{};
    interface.copy(request.ifr_name, IFNAMSIZ - 1);
    const os::Descriptor socket = os::udp_socket({{cep::IpAddress::v4(0, 0, 0, 0)}});
    ioctl(socket.get(), SIOCGIFHWADDR, &request);
    std::array<std::uint8_t, 6> address{};
    std::memcpy(address.data(), request.ifr_hwaddr.sa_data, address.size());
    return address;
}

} // namespace

bool has_rdma_modules()
{
    std::error_code error;
    return fs::exists(device_class, error);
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

Netdevs::Netdevs()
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
            if (first_line(device / "ports" / std::to_string(port) / "link_layer") == "InfiniBand")
                entries_.push_back(
                    {device.filename(), port, net.filename(), digits_in(net / "address")});
        }
    }
}

const Netdevs::Entry* Netdevs::behind(const os::Interface& interface) const
{
    for (const Entry& entry : entries_) {
        if (entry.interface != interface.name) continue;

        // A RoCE GID is an IP address, or ends in the link address as an EUI-64. An iWARP GID
        // begins with the link address.
        const std::array<std::uint8_t, 6> mac = link_address_of(interface.name);
        const std::array<std::uint8_t, 8> eui{static_cast<std::uint8_t>(mac[0] ^ 2U),
                                              mac[1],
                                              mac[2],
                                              0xff,
                                              0xfe,
                                              mac[3],
                                              mac[4],
                                              mac[5]};
        if (entry.identity == to_hex(interface.address.ip.bytes) ||
            entry.identity.ends_with(to_hex(eui)) || entry.identity.starts_with(to_hex(mac)))
            return &entry;
    }
    return nullptr;
}

} // namespace ndcm::ndi::rdmacm
