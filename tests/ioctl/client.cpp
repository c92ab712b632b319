#include "client.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>

namespace ndcm::tests {
namespace {

constexpr std::uint32_t depth = 64;

std::string text_of(std::span<const std::byte> bytes)
{
    const std::string_view all{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    return std::string{all.substr(0, all.find('\0'))};
}

std::uint32_t size_of(std::string_view data)
{
    return static_cast<std::uint32_t>(data.size());
}

void put(const ndcm_sockaddr& address, std::span<std::uint8_t, 16> field)
{
    if (address.family == NDCM_AF_INET) {
        std::ranges::copy(address.ipv4, field.begin() + 12);
    } else {
        std::ranges::copy(address.ipv6, field.begin());
    }
}

ndcm_ibal_ip_header header_to(const ndcm_sockaddr& peer)
{
    ndcm_ibal_ip_header header{};
    header.ip_version = peer.family == NDCM_AF_INET ? NDCM_IB_IPV4 : NDCM_IB_IPV6;
    put(test_address(), header.source);
    put(peer, header.destination);
    return header;
}

/// Fills the rest of the field with what a careless client's stack might hold.
template <class Message>
Message with_data(Message message, std::string_view data)
{
    std::ranges::fill(message.data, '#');
    data.copy(reinterpret_cast<char*>(message.data), sizeof message.data);
    return message;
}

} // namespace

std::unique_ptr<Client> Client::of(std::uint32_t version)
{
    if (version == NDCM_ND_VERSION) return std::make_unique<NdClient>();
    return std::make_unique<IbalClient>(version);
}

ndcm_qp_info Client::qp_info()
{
    return file.get<ndcm_qp_info>(NDCM_QUERY_QP, ndcm_handle_query{qp});
}

Depths Client::qp_depths()
{
    const ndcm_qp_info info = qp_info();
    return {info.init_depth, info.resp_res};
}

ndcm_sge Client::piece(std::size_t offset, std::uint32_t length) const
{
    return {address_of(&memory[offset]), length, tokens.local};
}

ndcm_completion Client::next_completion() const
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{30};
    ndcm_completion completion{};
    while (ndcm_poll(completions, &completion, 1) == 0) {
        if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"no completion"};
        std::this_thread::yield();
    }
    return completion;
}

Call send_request(Client& active, Client& passive, Depths depths, std::string_view data)
{
    const ndcm_sockaddr address = test_address(passive.listen());
    const Call request = passive.get_request();
    Call reply = active.connect(address, depths, data);
    passive.succeed(request);
    return reply;
}

void establish(Client& active, Client& passive, Depths request, Depths reply)
{
    const Call replied = send_request(active, passive, request);
    Call accepted = passive.accept(reply, {});
    active.succeed(replied);
    active.complete().succeed();
    accepted.succeed();
}

// ND

NdClient::NdClient()
{
    on(NDCM_ND_PROVIDER_INIT, 0).succeed();
    const auto id = file.get<std::uint64_t>(NDCM_ND_PROVIDER_RESOLVE_ADDRESS,
                                            ndcm_nd_resolve_address{1, 0, test_address()});
    const auto made = [&](std::uint32_t code, const auto& in) {
        return file.get<ndcm_nd_descriptor>(code, in).handle;
    };
    adapter = made(NDCM_ND_ADAPTER_OPEN, ndcm_nd_open_adapter{.version = 1, .adapter_id = id});
    pd = create(NDCM_ND_PD_CREATE, adapter);
    cq = made(NDCM_ND_CQ_CREATE,
              ndcm_nd_create_cq{.version = 1, .depth = depth, .adapter = adapter});
    qp = made(NDCM_ND_QP_CREATE, ndcm_nd_create_qp{qp_header(), depth, 2});
    mr = create(NDCM_ND_MR_CREATE, pd);
    tokens = file.get<ndcm_nd_mr_tokens>(NDCM_ND_MR_REGISTER, registration());
    connector = create(NDCM_ND_CONNECTOR_CREATE, adapter);
    listener = create(NDCM_ND_LISTENER_CREATE, adapter);
    queue_pair = ndcm_qp_of(file.id, qp);
    completions = ndcm_cq_of(file.id, cq);
}

ndcm_nd_qp_header NdClient::qp_header() const
{
    return {1, 32, 0, 0, depth, 2, cq, cq, pd};
}

ndcm_nd_mr_register NdClient::registration() const
{
    const std::uint64_t start = address_of(memory.data());
    return {1, NDCM_ND_MR_REMOTE_READ | NDCM_ND_MR_REMOTE_WRITE, memory.size(), start, mr, start};
}

Call NdClient::on(std::uint32_t code, std::uint64_t handle, std::size_t out_size)
{
    return file.call(code, ndcm_nd_handle{1, 0xdead, handle}, out_size);
}

std::uint64_t NdClient::create(std::uint32_t code, std::uint64_t parent)
{
    return on(code, parent, 8).result<std::uint64_t>();
}

Call NdClient::bind(std::uint32_t code, std::uint64_t handle, const ndcm_sockaddr& address)
{
    return file.call(code, ndcm_nd_bind{1, 0, handle, address});
}

Call NdClient::notify(std::uint32_t type)
{
    return file.call(NDCM_ND_CQ_NOTIFY, ndcm_nd_cq_notify{1, type, cq});
}

std::uint16_t NdClient::listen()
{
    bind(NDCM_ND_LISTENER_BIND, listener, test_address()).succeed();
    file.call(NDCM_ND_LISTENER_LISTEN, ndcm_nd_listen{1, 0, listener}).succeed();
    return on(NDCM_ND_LISTENER_GET_ADDRESS, listener, 28).result<ndcm_sockaddr>().port;
}

Call NdClient::get_request()
{
    return file.call(NDCM_ND_LISTENER_GET_CONNECTION_REQUEST,
                     ndcm_nd_get_request{1, 0, listener, connector});
}

Call NdClient::connect(const ndcm_sockaddr& peer, Depths depths, std::string_view data)
{
    bind(NDCM_ND_CONNECTOR_BIND, connector, test_address()); // Refused on a second try.
    const ndcm_nd_connect in{
        1, 0, {depths.resp_res, depths.init_depth}, size_of(data), sizeof in, connector, qp, peer};
    return file.call(NDCM_ND_CONNECTOR_CONNECT, bytes_of(in, data));
}

Call NdClient::accept(Depths depths, std::string_view data)
{
    const ndcm_nd_accept in{
        1, 0, {depths.resp_res, depths.init_depth}, size_of(data), sizeof in, connector, qp};
    return file.call(NDCM_ND_CONNECTOR_ACCEPT, bytes_of(in, data), 4);
}

Call NdClient::reject(std::string_view data)
{
    const ndcm_nd_reject in{1, 0, size_of(data), sizeof in, connector};
    return file.call(NDCM_ND_CONNECTOR_REJECT, bytes_of(in, data));
}

std::string NdClient::peer_text()
{
    Call call = on(NDCM_ND_CONNECTOR_GET_PRIVATE_DATA, connector, 148);
    call.succeed();
    return text_of(std::span{call.output()}.first(call.bytes()));
}

std::optional<Depths> NdClient::peer_depths()
{
    const auto limits =
        on(NDCM_ND_CONNECTOR_GET_READ_LIMITS, connector, 8).result<ndcm_nd_read_limits>();
    return Depths{static_cast<std::uint8_t>(limits.outbound),
                  static_cast<std::uint8_t>(limits.inbound)};
}

// IBAL

IbalClient::IbalClient(std::uint32_t its_version) : version{its_version}
{
    file.call(NDCM_IBAL_BIND, version).succeed();
    adapter = file.get<ndcm_ibal_created>(NDCM_IBAL_OPEN_CA,
                                          ndcm_ibal_open_ca{.guid = test_adapter().ca_guid})
                  .handle;
    pd = file.get<ndcm_ibal_created>(NDCM_IBAL_ALLOC_PD, ndcm_ibal_alloc_pd{.ca = adapter}).handle;
    cq = file.get<ndcm_ibal_created_cq>(code(NDCM_IBAL13_CREATE_CQ, NDCM_IBAL7_CREATE_CQ),
                                        ndcm_ibal_create_cq{.ca = adapter, .size = depth})
             .cq;
    qp = file.get<ndcm_ibal_created_qp>(NDCM_IBAL_CREATE_QP, qp_to_create()).qp;
    file.call(code(NDCM_IBAL13_MODIFY_QP, NDCM_IBAL7_MODIFY_QP),
              ndcm_ibal_modify_qp{qp, NDCM_IB_QP_INIT})
        .succeed();
    const auto region = file.get<ndcm_ibal_registered>(
        NDCM_IBAL_REG_MR, ndcm_ibal_reg_mr{pd, address_of(memory.data()), memory.size(), 0xb});
    mr = region.mr;
    tokens = {region.lkey, region.rkey};
    if (version == 13) cid = new_cep();
    queue_pair = ndcm_qp_of(file.id, qp);
    completions = ndcm_cq_of(file.id, cq);
}

ndcm_ibal_create_qp IbalClient::qp_to_create() const
{
    return {.pd = pd,
            .max_inline = 32,
            .send_depth = depth,
            .receive_depth = depth,
            .send_sge = 2,
            .receive_sge = 2,
            .send_cq = cq,
            .receive_cq = cq,
            .context = 77};
}

std::uint32_t IbalClient::new_cep()
{
    return file.get<ndcm_ibal_created_cep>(NDCM_IBAL_CREATE_CEP, std::uint64_t{}).cid;
}

ndcm_ibal_listen IbalClient::listen_on(std::uint16_t port) const
{
    const ndcm_ibal_ip_header header = header_to(test_address());
    ndcm_ibal_listen in{.cid = listener, .port_guid = test_adapter().ca_guid, .use_compare = 1};
    if (version == 13) {
        std::ranges::copy(std::array<std::uint8_t, 6>{0, 0, 0, 0, 1, 6}, in.service_id);
        std::memcpy(&in.service_id[6], &port, sizeof port);
        in.compare_size = 36;
        in.compare_offset = NDCM_IB_COMPARE_DESTINATION;
        std::memcpy(in.compare, &header, sizeof header);
    } else {
        std::ranges::copy(std::array<std::uint8_t, 4>{0, 0, 6, 1}, in.service_id);
        std::memcpy(&in.service_id[0], &port, sizeof port);
        in.compare_size = 16;
        in.compare_offset = 20;
        std::ranges::copy(header.destination, in.compare);
    }
    return in;
}

std::uint16_t IbalClient::listen()
{
    // Clients of every version take their port from the cid.
    const auto port = [&] { return static_cast<std::uint16_t>(listener | listener >> 16U); };
    if (version == 13) {
        listener = file.get<std::uint32_t>(NDCM_IBAL13_LISTEN, listen_on(0));
        return port();
    }
    for (int tries = 0; tries < 10; ++tries) {
        listener = new_cep();
        if (file.get<std::uint32_t>(NDCM_IBAL7_LISTEN, listen_on(port())) == NDCM_IB_SUCCESS)
            return port();
    }
    throw std::runtime_error{ndcm_last_error()};
}

Call IbalClient::get_request()
{
    is_passive = true;
    return file.call(code(NDCM_IBAL13_GET_REQ, NDCM_IBAL7_GET_REQ), listener, 4);
}

void IbalClient::succeed(Call call)
{
    call.succeed();
    if (call.bytes() == sizeof cid) cid = call.result<std::uint32_t>();
}

Buffer IbalClient::request(const ndcm_sockaddr& peer, Depths depths, std::string_view data) const
{
    const auto filled = [&](auto in) {
        in.qp = qp;
        in.destination_port = peer.port;
        in.protocol = 6;
        in.header_size = static_cast<std::uint8_t>(36 + data.size());
        in.header = with_data(header_to(peer), data);
        return bytes_of(in);
    };
    if (version == 6) return filled(ndcm_ibal_req6{});
    if (version == 7)
        return filled(ndcm_ibal_req7{.resp_res = depths.resp_res, .init_depth = depths.init_depth});
    return filled(
        ndcm_ibal_req13{.cid = cid, .resp_res = depths.resp_res, .init_depth = depths.init_depth});
}

Call IbalClient::connect(const ndcm_sockaddr& peer, Depths depths, std::string_view data)
{
    return file.call(code(NDCM_IBAL13_REQ, NDCM_IBAL7_REQ), request(peer, depths, data),
                     version == 13 ? 0 : 4);
}

Call IbalClient::accept(Depths depths, std::string_view data)
{
    const ndcm_ibal_rep in{qp, cid, depths.init_depth, depths.resp_res,
                           static_cast<std::uint8_t>(data.size())};
    return file.call(code(NDCM_IBAL13_REP, NDCM_IBAL7_REP), with_data(in, data), 4);
}

Call IbalClient::complete()
{
    if (version == 6) return file.call(NDCM_IBAL7_RTU, ndcm_ibal_rtu6{qp, rtu_init_depth, 255}, 4);
    return version == 7 ? file.call(NDCM_IBAL7_RTU, qp, 4) : file.call(NDCM_IBAL13_RTU, cid, 4);
}

Call IbalClient::reject(std::string_view data)
{
    const ndcm_ibal_rej in{cid, static_cast<std::uint8_t>(data.size())};
    return file.call(code(NDCM_IBAL13_REJ, NDCM_IBAL7_REJ), with_data(in, data));
}

Call IbalClient::disconnect()
{
    return version == 13 ? file.call(NDCM_IBAL13_DREQ, cid, 4) : file.call(NDCM_IBAL7_DREQ, qp, 4);
}

ndcm_ibal_connection_data IbalClient::connection_data()
{
    using Data = ndcm_ibal_connection_data;
    const ndcm_ibal_which_cep which{is_passive ? 0 : qp, cid};
    if (version == 13) return file.get<Data>(NDCM_IBAL13_GET_PDATA, cid);
    if (version == 7) return file.get<Data>(NDCM_IBAL7_GET_PDATA, which);

    const auto old = file.get<ndcm_ibal_connection_data6>(NDCM_IBAL7_GET_PDATA, which);
    Data data{old.data_size};
    std::ranges::copy(old.data, data.data);
    return data;
}

std::string IbalClient::peer_text()
{
    const ndcm_ibal_connection_data all = connection_data();
    const auto data = std::as_bytes(std::span{all.data}.first(all.data_size));
    return text_of(all.data_size == 92 ? data.subspan(36) : data);
}

std::optional<Depths> IbalClient::peer_depths()
{
    if (version == 6) return std::nullopt;
    const ndcm_ibal_connection_data data = connection_data();
    return Depths{data.init_depth, data.resp_res};
}

} // namespace ndcm::tests
