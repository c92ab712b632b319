// IBAL's connection calls, in versions 6, 7 and 13.
#include <ioctl/abi/ibal_resources.hpp>
#include <ioctl/address.hpp>
#include <ioctl/objects/listener.hpp>
#include <uapi/ibal.h>

#include <array>

namespace ndcm::ioctl {
namespace ibal {
namespace {

using Cid = std::uint32_t;
using IpHeader = ndcm_ibal_ip_header;

constexpr Connector::Quirks quirks{.accepts_early = true};
constexpr std::size_t header_size = offsetof(IpHeader, data);

// The IP CM header

/// IPv4 follows 12 zeros. So does the 1 of `::1`, but 0.0.0.1 is nobody's address.
ndi::Address address_of(std::span<const std::uint8_t, 16> bytes, std::uint16_t port, bool is_v6)
{
    cep::Address address{.port = swap_network(port)};
    std::ranges::copy(bytes, address.ip.bytes.begin());
    if (!is_v6) address.ip = cep::IpAddress::v4(bytes[12], bytes[13], bytes[14], bytes[15]);
    return address;
}

bool is_v6(const IpHeader& header)
{
    require(header.version >> 4U == 0 &&
                (header.ip_version == NDCM_IB_IPV4 || header.ip_version == NDCM_IB_IPV6),
            NDCM_STATUS_INVALID_PARAMETER, "the IP CM header has an unknown version");
    return header.ip_version == NDCM_IB_IPV6;
}

IpHeader header_of(const Connector& connector)
{
    const ndi::Address peer = connector.peer_address();
    IpHeader header{.ip_version =
                        peer.ip.is_v4() ? std::uint8_t{NDCM_IB_IPV4} : std::uint8_t{NDCM_IB_IPV6},
                    .source_port = swap_network(peer.port)};
    std::ranges::copy_backward(peer.ip.on_wire(), std::end(header.source));
    const ndi::Address local = connector.local_address();
    std::ranges::copy_backward(local.ip.on_wire(), std::end(header.destination));
    Output{std::as_writable_bytes(std::span{header.data})}.write_bytes(connector.peer_data());
    return header;
}

// What the versions share

cep::Bytes data_of(const auto& in)
{
    require_size("the size of the private data", in.data_size, 0, sizeof in.data);
    return std::as_bytes(std::span{in.data}.first(in.data_size));
}

Connector& connector_of(const Exchange& x, Cid cid)
{
    return as<Connector>(x.session().find_cid(cid));
}

Connector& connector_of(const Exchange& x, std::uint64_t qp)
{
    const std::shared_ptr<Connector> connector = x.get<Qp>(qp).connector();
    require(connector != nullptr, NDCM_STATUS_CONNECTION_INVALID, "the QP has no connection");
    return *connector;
}

ndcm_ibal_created_cep create_cep(Exchange& x, const std::uint64_t& /*context*/)
{
    return {.cid = static_cast<Cid>(x.make<Connector>(quirks))};
}

template <class T>
bool names(const Exchange& x, Cid cid)
{
    return dynamic_cast<T*>(x.session().find_cid(cid)) != nullptr;
}

void destroy_cep(Exchange& x, const Cid& cid)
{
    if (names<Connector>(x, cid) || names<Listener>(x, cid))
        x.session().free(*x.session().find_cid(cid));
}

void cancel_cm(Exchange& x, const Cid& cid)
{
    names<Listener>(x, cid) ? x.session().find_cid(cid)->cancel() : connector_of(x, cid).cancel();
}

void send_req(Connector& connector, Qp& qp, const auto& in, Call& call)
{
    cep::Depths depths; // Version 6 has none, and so offers the adapter's limits.
    if constexpr (requires { in.init_depth; }) depths = {in.init_depth, in.resp_res};
    require_size("the size of the header and its data", in.header_size, header_size,
                 sizeof in.header);
    const bool v6 = is_v6(in.header);
    const auto data = std::as_bytes(std::span{in.header.data}.first(in.header_size - header_size));
    connector.connect(qp, address_of(in.header.destination, in.destination_port, v6),
                      {depths, data}, call,
                      address_of(in.header.source, in.header.source_port, v6));
}

void rep(Exchange& x, const ndcm_ibal_rep& in)
{
    Qp& qp = x.get<Qp>(in.qp);
    require(names<Connector>(x, in.cid), NDCM_STATUS_CONNECTION_ABORTED,
            "the cid names no request");
    connector_of(x, in.cid).accept(
        qp, {{.init_depth = in.init_depth, .resp_res = in.resp_res}, data_of(in)}, x.pend());
}

/// By a cid in version 13, and by the QP's handle before.
template <class Name>
void rtu(Exchange& x, const Name& name)
{
    connector_of(x, name).complete(cep::max_depth, x.pend());
}

template <class Name>
void dreq(Exchange& x, const Name& name)
{
    connector_of(x, name).disconnect(x.pend());
}

void rej(Exchange& x, const ndcm_ibal_rej& in)
{
    connector_of(x, in.cid).reject(data_of(in));
}

/// Has `call` give the connector a cid, if it succeeds. Until then the call holds it.
Call& pend_for_cid(Exchange& x, const std::shared_ptr<Connector>& connector)
{
    Call& call = x.pend();
    call.on_success([&session = x.session(), connector](Output& output) {
        output.write(static_cast<Cid>(session.add(connector)));
    });
    return call;
}

Pended<Cid> get_req(Exchange& x, const Cid& cid)
{
    require(!names<Connector>(x, cid), NDCM_STATUS_INVALID_DEVICE_REQUEST,
            "the cid names no listener");
    auto& listener = as<Listener>(x.session().find_cid(cid));
    const auto connector = std::make_shared<Connector>(quirks);
    listener.get_request(*connector, pend_for_cid(x, connector));
    return {};
}

ndcm_ibal_connection_data connection_data(const Connector& connector)
{
    const cep::Depths depths = connector.depths();
    ndcm_ibal_connection_data out{.resp_res = static_cast<std::uint8_t>(depths.resp_res),
                                  .init_depth = static_cast<std::uint8_t>(depths.init_depth)};
    Output data{std::as_writable_bytes(std::span{out.data})};
    if (connector.peer_message() == Connector::Message::request) {
        data.write(header_of(connector));
    } else if (connector.peer_message() != Connector::Message::none) {
        data.write_bytes(connector.peer_data());
        data.set_count(sizeof out.data);
    }
    out.data_size = data.count();
    return out;
}

/// Listens where `in` says: on the address that it `compared`, or else its port's, or else all.
std::shared_ptr<Listener> listening(Exchange& x, const ndcm_ibal_listen& in,
                                    std::optional<ndi::Address> compared, std::uint16_t port)
{
    if (!compared && in.port_guid != 0) compared = address_of_adapter(in.port_guid);
    auto listener = std::make_shared<Listener>(x.engine(), quirks);
    listener->bind(as_local(compared.value_or(ndi::Address{})).with_port(port));
    listener->listen();
    return listener;
}

bool compares(const ndcm_ibal_listen& in)
{
    return static_cast<std::uint32_t>(in.use_compare) != 0; // x86 leaves the high half unset.
}

// Version 13

void req13(Exchange& x, const ndcm_ibal_req13& in)
{
    Qp& qp = x.get<Qp>(in.qp);
    require(names<Connector>(x, in.cid), NDCM_STATUS_UNSUCCESSFUL, "the cid names no endpoint");
    send_req(connector_of(x, in.cid), qp, in, x.pend());
}

ndcm_ibal_connection_data connection_data13(Exchange& x, const Cid& cid)
{
    return connection_data(connector_of(x, cid));
}

void notify_dreq(Exchange& x, const Cid& cid)
{
    require(!names<Listener>(x, cid), NDCM_STATUS_INVALID_DEVICE_REQUEST,
            "the cid names a listener");
    connector_of(x, cid).notify_disconnect(x.pend());
}

Cid listen13(Exchange& x, const ndcm_ibal_listen& in)
{
    std::optional<ndi::Address> compared;
    if (compares(in)) {
        require_size("the size to compare", in.compare_size, header_size, sizeof in.compare);
        require((in.compare_offset & ~NDCM_IB_COMPARE_DESTINATION) == 0, NDCM_STATUS_NOT_SUPPORTED,
                "a listen can compare only the destination address");
        IpHeader header;
        std::memcpy(&header, in.compare, sizeof header);
        const bool v6 = is_v6(header);
        if (in.compare_offset != 0) compared = address_of(header.destination, 0, v6);
    }
    const std::uint16_t port = boost::endian::load_big_u16(&in.service_id[6]);
    if (port != 0) return static_cast<Cid>(x.session().add(listening(x, in, compared, port)));

    // The client takes the port to be the two halves of the cid, joined by OR.
    for (;;) {
        const auto listener = listening(x, in, compared, 0);
        const Cid cid = swap_network(listener->address().port) * 0x1'0001U;
        if (cid != UINT32_MAX && x.session().find_cid(cid) == nullptr)
            return static_cast<Cid>(x.session().add(listener, cid));
    }
}

// Versions 6 and 7, in which the active side is named by its QP

template <class Req>
Pended<Cid> new_req(Exchange& x, const Req& in)
{
    Qp& qp = x.get<Qp>(in.qp);
    const auto connector = std::make_shared<Connector>(quirks);
    send_req(*connector, qp, in, pend_for_cid(x, connector));
    return {};
}

void rtu6(Exchange& x, const ndcm_ibal_rtu6& in)
{
    connector_of(x, std::uint64_t{in.qp}).complete(in.init_depth, x.pend());
}

/// In these versions a reject also frees the cid.
void rej7(Exchange& x, const ndcm_ibal_rej& in)
{
    rej(x, in);
    destroy_cep(x, in.cid);
}

ndcm_ibal_connection_data connection_data7(Exchange& x, const ndcm_ibal_which_cep& in)
{
    return connection_data(in.qp != 0 ? connector_of(x, std::uint64_t{in.qp})
                                      : connector_of(x, in.cid));
}

ndcm_ibal_connection_data6 connection_data6(Exchange& x, const ndcm_ibal_which_cep& in)
{
    const ndcm_ibal_connection_data all = connection_data7(x, in);
    ndcm_ibal_connection_data6 out{.data_size = all.data_size};
    std::ranges::copy(all.data, std::begin(out.data));
    return out;
}

/// Turns a fresh endpoint into a listener.
std::uint32_t listen7(Exchange& x, const ndcm_ibal_listen& in)
{
    Connector& endpoint = connector_of(x, in.cid);
    require(endpoint.state() == Connector::State::idle, NDCM_STATUS_INVALID_DEVICE_STATE,
            "only a fresh endpoint can listen");
    std::optional<ndi::Address> compared;
    if (compares(in)) {
        require(in.compare_size == 16 && in.compare_offset == offsetof(IpHeader, destination),
                NDCM_STATUS_INVALID_PARAMETER, "a listen can compare only the destination address");
        const std::span bytes = std::span{in.compare}.first<16>();
        const bool v6 = std::ranges::count(bytes.first(12), 0) < 12 ||
                        address_of(bytes, 0, true).ip.is_loopback();
        compared = address_of(bytes, 0, v6);
    }
    const std::uint16_t port = boost::endian::load_big_u16(&in.service_id[0]);
    require(port != 0, NDCM_STATUS_INVALID_PARAMETER, "in this version the client picks the port");

    const auto listener = listening(x, in, compared, port);
    x.session().free(endpoint);
    x.session().add(listener, in.cid);
    return NDCM_IB_SUCCESS;
}

// Where IBAL's statuses differ from the core's

constexpr StatusMapping bad_cid_is_invalid{NDCM_STATUS_INVALID_HANDLE,
                                           NDCM_STATUS_CONNECTION_INVALID};
constexpr StatusMapping bad_cid_is_unsuccessful{NDCM_STATUS_INVALID_HANDLE,
                                                NDCM_STATUS_UNSUCCESSFUL};
constexpr StatusMapping port_is_taken{NDCM_STATUS_SHARING_VIOLATION,
                                      NDCM_STATUS_ADDRESS_ALREADY_EXISTS};

constexpr std::initializer_list<StatusMapping> of_rtu{
    {NDCM_STATUS_CONNECTION_INVALID, NDCM_STATUS_CONNECTION_ABORTED}};
constexpr std::initializer_list<StatusMapping> of_rej{
    {NDCM_STATUS_CONNECTION_INVALID, NDCM_STATUS_INVALID_HANDLE},
    {NDCM_STATUS_INVALID_DEVICE_STATE, NDCM_STATUS_INVALID_HANDLE}};
constexpr std::initializer_list<StatusMapping> of_dreq{
    bad_cid_is_invalid,
    {NDCM_STATUS_INVALID_DEVICE_STATE, NDCM_STATUS_CONNECTION_INVALID},
    {NDCM_STATUS_TIMEOUT, NDCM_STATUS_SUCCESS},
    {NDCM_STATUS_CANCELLED, NDCM_STATUS_SUCCESS}};
constexpr std::initializer_list<StatusMapping> of_notify_dreq{
    bad_cid_is_invalid,
    {NDCM_STATUS_INVALID_DEVICE_STATE, NDCM_STATUS_CONNECTION_INVALID},
    {NDCM_STATUS_CONNECTION_DISCONNECTED, NDCM_STATUS_SUCCESS}};

/// For a call whose input may be longer than its structure.
Rules longer(std::initializer_list<StatusMapping> status_map = {})
{
    return {.longer_input = true, .status_map = status_map};
}

} // namespace
} // namespace ibal

Abi ibal_version(std::uint32_t number)
{
    using namespace ibal;
    Abi abi = resource_calls(number);
    const auto add = [&](std::initializer_list<Entry> entries) {
        abi.entries.insert(abi.entries.end(), entries);
    };
    const Rules of_get_req{.status_map = {bad_cid_is_unsuccessful}};
    const Rules of_get_data{.status_map = {bad_cid_is_invalid}};

    add({{NDCM_IBAL_CREATE_CEP, in_band<create_cep>},
         {NDCM_IBAL_DESTROY_CEP, destroy_cep, {.frees = true}}});
    if (number == 13) {
        add({{NDCM_IBAL13_LISTEN, listen13, longer({port_is_taken})},
             {NDCM_IBAL13_GET_REQ, get_req, of_get_req},
             {NDCM_IBAL13_REQ, req13, longer({port_is_taken})},
             {NDCM_IBAL13_REP, rep, longer()},
             {NDCM_IBAL13_RTU, rtu<Cid>, longer(of_rtu)},
             {NDCM_IBAL13_REJ, rej, longer(of_rej)},
             {NDCM_IBAL13_DREQ, dreq<Cid>, longer(of_dreq)},
             {NDCM_IBAL13_NOTIFY_DREQ, notify_dreq, longer(of_notify_dreq)},
             {NDCM_IBAL13_CANCEL_CM, cancel_cm, longer({bad_cid_is_unsuccessful})},
             {NDCM_IBAL13_GET_CONNECTION_DATA, connection_data13, of_get_data}});
        return abi;
    }
    add({{NDCM_IBAL7_LISTEN, in_band<listen7>},
         {NDCM_IBAL7_GET_REQ, get_req, of_get_req},
         {NDCM_IBAL7_REP, rep, longer()},
         {NDCM_IBAL7_REJ, rej7, longer(of_rej)},
         {NDCM_IBAL7_DREQ, dreq<std::uint64_t>, longer(of_dreq)}});
    if (number == 7) {
        add({{NDCM_IBAL7_REQ, new_req<ndcm_ibal_req7>, longer({port_is_taken})},
             {NDCM_IBAL7_RTU, rtu<std::uint64_t>, longer(of_rtu)},
             {NDCM_IBAL7_GET_CONNECTION_DATA, connection_data7, of_get_data}});
    } else {
        add({{NDCM_IBAL7_REQ, new_req<ndcm_ibal_req6>, longer({port_is_taken})},
             {NDCM_IBAL7_RTU, rtu6, longer(of_rtu)},
             {NDCM_IBAL7_GET_CONNECTION_DATA, connection_data6, of_get_data}});
    }
    return abi;
}

} // namespace ndcm::ioctl
