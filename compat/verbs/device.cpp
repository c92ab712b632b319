// The one device, and what it says of itself.
#include <compat/verbs/context.hpp>
#include <compat/verbs/settings.hpp>

#include <cep/version.hpp>
#include <ndi/os/pages.hpp>

#include <endian.h>
#include <net/if.h>

#include <cstring>

namespace ndcm::compat::verbs {
namespace {

constexpr __be16 default_pkey = 0xffff;

/// The second entry is empty. Real tables have such entries, and programs must cope with them.
constexpr unsigned gid_table_size = 2;

/// Only memory and descriptors limit the number of objects.
constexpr int most_objects = 1 << 20;

struct Device {
    Device()
    {
        device.node_type = IBV_NODE_CA;
        device.transport_type = IBV_TRANSPORT_IB;
        fmt::format_to(device.name, "{}", device_name);
        fmt::format_to(device.dev_name, "uverbs_{}", device_name);
        fmt::format_to(device.dev_path, "/sys/class/infiniband_verbs/uverbs_{}", device_name);
        fmt::format_to(device.ibdev_path, "/sys/class/infiniband/{}", device_name);
    }

    ibv_device device{};
    std::array<std::uintptr_t, 16> zeros{}; // libmlx5 and libefa look here for their own marks.
};

/// Its "locally administered" bit is set, so it is no vendor's. Programs take 0 for a broken
/// device.
constexpr std::uint32_t local_oui = 0x02'00'00;

/// It ends in a digest of the address, which for IPv4 is the address itself.
__be64 node_guid()
{
    const std::span bytes = Settings::get().address.ip.on_wire();
    std::uint64_t digest = 0;
    for (const std::uint8_t byte : bytes) digest = std::rotl(digest, 8) ^ byte;
    constexpr unsigned own_bits = 40;
    digest = (digest ^ digest >> own_bits) % (std::uint64_t{1} << own_bits);
    return htobe64(std::uint64_t{local_oui} << own_bits | digest);
}

/// Gives a caller as much of a struct as it knows, and zeros for what we do not.
template <class Struct>
void copy_out(const Struct& from, Struct* to, std::size_t size)
{
    const std::span out{reinterpret_cast<std::byte*>(&required(to)), size};
    std::ranges::fill(out, std::byte{});
    std::memcpy(out.data(), &from, std::min(size, sizeof from));
}

void check_port(ibv_context* context, unsigned port)
{
    required(context);
    if (port != only_port) refuse(EINVAL, "the device has no port {}", port);
}

ibv_device_attr device_attributes(const ndi::Capabilities& can)
{
    const cep::Depths depths = Settings::get().max_depths();
    ibv_device_attr attr{};
    fmt::format_to_n(attr.fw_ver, sizeof attr.fw_ver - 1, "{}", cep::version_string());
    attr.node_guid = attr.sys_image_guid = node_guid();
    attr.vendor_id = local_oui;
    attr.max_mr_size = can.max_region;
    attr.page_size_cap = ~std::uint64_t{ndi::os::page_size() - 1};
    attr.device_cap_flags = IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_SYS_IMAGE_GUID |
                            IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SRQ_RESIZE |
                            IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
                            IBV_DEVICE_MEM_MGT_EXTENSIONS;
    attr.max_qp = attr.max_cq = attr.max_mr = attr.max_pd = attr.max_mw = attr.max_srq =
        most_objects;
    attr.max_qp_wr = static_cast<int>(can.max_queue_depth);
    attr.max_sge = static_cast<int>(can.max_buffers);
    attr.max_sge_rd = static_cast<int>(can.max_read_buffers);
    attr.max_cqe = static_cast<int>(can.max_completions - 1);
    attr.max_srq_wr = static_cast<int>(can.max_shared_depth);
    attr.max_srq_sge = static_cast<int>(can.max_shared_buffers);
    attr.max_qp_rd_atom = static_cast<int>(depths.resp_res);
    attr.max_qp_init_rd_atom = static_cast<int>(depths.init_depth);
    attr.max_res_rd_atom = most_objects * attr.max_qp_rd_atom;
    attr.atomic_cap = IBV_ATOMIC_HCA;
    attr.max_pkeys = 1;
    attr.local_ca_ack_delay = 15; // 134 ms, as the responder is a thread that may have to wait.
    attr.phys_port_cnt = 1;
    return attr;
}

int query_device_ex(ibv_context* context, const ibv_query_device_ex_input* input,
                    ibv_device_attr_ex* out, std::size_t size)
{
    return to_errno([&] {
        if ((input != nullptr && input->comp_mask != 0) || size < sizeof(ibv_device_attr))
            refuse(EINVAL, "the query of the device is malformed");
        ibv_device_attr_ex attr{.orig_attr = device_attributes(Context::of(context).limits())};
        attr.device_cap_flags_ex = attr.orig_attr.device_cap_flags;
        attr.phys_port_cnt_ex = 1;
        copy_out(attr, out, size);
    });
}

int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* out, std::size_t size)
{
    return to_errno([&] {
        constexpr std::uint8_t disabled = 3;
        constexpr std::uint8_t link_up = 5;
        check_port(context, port);
        const Settings& settings = Settings::get();
        const std::string interface = settings.interface();
        const bool is_up = ndi::os::is_running(interface);

        ibv_port_attr attr{};
        attr.state = is_up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
        attr.phys_state = is_up ? link_up : disabled;
        attr.max_mtu = IBV_MTU_4096;
        attr.active_mtu =
            static_cast<ibv_mtu>(std::min(ndi::os::mtu_of(interface), settings.options.mtu));
        attr.gid_tbl_len = gid_table_size;
        attr.port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS;
        attr.max_msg_sz = static_cast<std::uint32_t>(Context::of(context).limits().max_message);
        attr.pkey_tbl_len = 1;
        // The lowest codes, 1X at 2.5 Gb/s. There is no link to measure.
        attr.max_vl_num = attr.active_width = attr.active_speed = 1;
        attr.link_layer = IBV_LINK_LAYER_ETHERNET;
        attr.flags = settings.requires_grh ? IBV_QPF_GRH_REQUIRED : 0;
        copy_out(attr, out, size);
    });
}

/// Nothing for an empty entry. Throws for one outside the table.
std::optional<ibv_gid_entry> gid_entry(ibv_context* context, unsigned port, unsigned index)
{
    check_port(context, port);
    if (index >= gid_table_size) refuse(EINVAL, "the GID table has no index {}", index);
    if (index != 0) return std::nullopt;

    const Settings& settings = Settings::get();
    ibv_gid_entry entry{.port_num = only_port,
                        .gid_type = IBV_GID_TYPE_ROCE_V2,
                        .ndev_ifindex = if_nametoindex(settings.interface().c_str())};
    std::ranges::copy(settings.address.ip.bytes, entry.gid.raw);
    return entry;
}

void check_gid_query(std::uint32_t flags, std::size_t entry_size)
{
    if (flags != 0 || entry_size < sizeof(ibv_gid_entry))
        refuse(EINVAL, "the query of the GID table is malformed");
}

} // namespace

void add_device_calls(verbs_context& table)
{
    table.query_port = query_port;
    table.query_device_ex = query_device_ex;
}

extern "C" {

ibv_device** ibv_get_device_list(int* num_devices)
{
    return to_pointer([&] {
        std::ignore = Settings::get(); // A malformed variable is reported here, once.
        auto list = std::make_unique<ibv_device*[]>(2);
        list[0] = &ndi::no_destructor<Device>().device;
        if (num_devices != nullptr) *num_devices = 1;
        return list.release();
    });
}

void ibv_free_device_list(ibv_device** list)
{
    const std::unique_ptr<ibv_device*[]> freed{list};
}

const char* ibv_get_device_name(ibv_device* device)
{
    return to_pointer([&] { return static_cast<const char*>(required(device).name); });
}

__be64 ibv_get_device_guid(ibv_device* /*device*/)
{
    __be64 guid = 0;
    to_errno([&] { guid = node_guid(); });
    return guid;
}

/// The kernel has no index for it.
int ibv_get_device_index(ibv_device* /*device*/)
{
    return -1;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr)
{
    return to_errno(
        [&] { required(device_attr) = device_attributes(Context::of(context).limits()); });
}

#undef ibv_query_port
/// Its callers' struct ends before `port_cap_flags2`.
int ibv_query_port(ibv_context* context, std::uint8_t port_num, _compat_ibv_port_attr* port_attr)
{
    return query_port(context, port_num, reinterpret_cast<ibv_port_attr*>(port_attr),
                      offsetof(ibv_port_attr, port_cap_flags2));
}

int ibv_query_gid(ibv_context* context, std::uint8_t port_num, int index, ibv_gid* gid)
{
    return to_minus_one([&] {
        const auto entry = gid_entry(context, port_num, static_cast<unsigned>(index));
        required(gid) = entry ? entry->gid : ibv_gid{};
    });
}

/// It is private to rdma-core, whose tools call it. The types are those of sysfs: 1 is RoCE v2.
int ibv_query_gid_type(ibv_context* context, std::uint8_t port_num, unsigned index, unsigned* type)
{
    return to_minus_one([&] { required(type) = gid_entry(context, port_num, index) ? 1 : 0; });
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): rdma-core's names.
int _ibv_query_gid_ex(ibv_context* context, std::uint32_t port_num, std::uint32_t gid_index,
                      ibv_gid_entry* entry, std::uint32_t flags, std::size_t entry_size)
{
    return to_errno([&] {
        check_gid_query(flags, entry_size);
        const std::optional<ibv_gid_entry> found = gid_entry(context, port_num, gid_index);
        if (found) copy_out(*found, entry, entry_size);
        return found ? 0 : ENODATA;
    });
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, std::size_t max_entries,
                             std::uint32_t flags, std::size_t entry_size)
{
    const int error = to_errno([&] {
        check_gid_query(flags, entry_size);
        if (max_entries == 0) refuse(EINVAL, "there is no room for the GID table");
        copy_out(*gid_entry(context, only_port, 0), entries, entry_size);
    });
    return error == 0 ? 1 : -error;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

int ibv_query_pkey(ibv_context* context, std::uint8_t port_num, int index, __be16* pkey)
{
    return to_minus_one([&] {
        check_port(context, port_num);
        if (index != 0) refuse(EINVAL, "the P_Key table has no index {}", index);
        required(pkey) = default_pkey;
    });
}

int ibv_get_pkey_index(ibv_context* context, std::uint8_t port_num, __be16 pkey)
{
    return to_minus_one([&] {
        check_port(context, port_num);
        return pkey == default_pkey ? 0 : ENOENT;
    });
}

// No page is pinned, so fork() needs no preparation.

int ibv_fork_init()
{
    return 0;
}

ibv_fork_status ibv_is_fork_initialized()
{
    return IBV_FORK_UNNEEDED;
}

} // extern "C"

} // namespace ndcm::compat::verbs
