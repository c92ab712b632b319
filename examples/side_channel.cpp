// Two programs connect their own QPs with an Endpoint each, over a TCP connection, and the client
// sends one message. There is no librdmacm and no Manager. It needs a RoCE v2 device.
//   usage: side_channel listen|connect HOST:PORT
#include <cep/describe.hpp>
#include <ndi/address.hpp>
#include <ndi/qp_attr.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <iostream>
#include <random>

using namespace ndcm;
namespace asio = boost::asio;
using asio::ip::tcp;

namespace {

template <class T>
using Owned = std::unique_ptr<T, int (*)(T*)>;

void check(int error)
{
    if (error != 0) throw std::system_error{error, std::generic_category(), "libibverbs"};
}

template <class T>
Owned<T> owned(T* object, int (*destroy)(T*))
{
    check(object == nullptr ? errno : 0);
    return {object, destroy};
}

/// Opens the device that has `gid`, and notes where.
Owned<ibv_context> open_device(const cep::IpAddress& gid, ndi::native::Route& route)
{
    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list{ibv_get_device_list(nullptr),
                                                                    ibv_free_device_list};
    for (ibv_device** device = list.get(); device != nullptr && *device != nullptr; ++device) {
        auto context = owned(ibv_open_device(*device), ibv_close_device);
        std::vector<ibv_gid_entry> table(1024);
        if (ibv_query_gid_table(context.get(), table.data(), table.size(), 0) < 0) continue;
        for (const ibv_gid_entry& entry : table) {
            if (entry.gid_type != IBV_GID_TYPE_ROCE_V2 || std::to_array(entry.gid.raw) != gid.bytes)
                continue;
            route.port = static_cast<std::uint8_t>(entry.port_num);
            route.gid_index = static_cast<std::uint8_t>(entry.gid_index);
            return context;
        }
    }
    throw std::runtime_error{"no RoCE v2 device has the address " + describe(gid)};
}

class Connection {
public:
    explicit Connection(tcp::socket socket) : socket_{std::move(socket)} {}

    void run_client()
    {
        handle(cep::Connect{identity_, {.init_depth = 8, .resp_res = 2}, cep::bytes_of("hello")});
        wait_for(cep::State::rep_rcvd);
        handle(cep::Complete{});

        ibv_sge text = element(std::string_view{"over RDMA"}.copy(buffer_.data(), buffer_.size()));
        ibv_send_wr send{.sg_list = &text, .num_sge = 1, .opcode = IBV_WR_SEND};
        ibv_send_wr* refused = nullptr;
        check(ibv_post_send(qp_.get(), &send, &refused));
        next_completion();
        handle(cep::Disconnect{});
        wait_for(cep::State::closed);
    }

    void run_server()
    {
        wait_for(cep::State::req_rcvd);
        handle(cep::Accept{identity_, {.init_depth = 16, .resp_res = 4}, cep::bytes_of("welcome")});
        wait_for(cep::State::established);
        wait_for(cep::State::closed);
        const std::string_view text{buffer_.data(), next_completion().byte_len};
        std::cout << "received " << cep::quote(cep::bytes_of(text)) << '\n';
    }

private:
    void handle(const cep::Input& input)
    {
        const cep::Actions actions = endpoint_.handle(input);
        if (actions.error) throw std::system_error{actions.error};
        const bool has_moved = actions.move_qp && move_qp(*actions.move_qp);
        if (actions.send)
            asio::write(socket_, asio::buffer(cep::side_channel::encode({*actions.send, port_})));
        for (const cep::Notice notice : actions.tell)
            std::cout << notice << ": " << endpoint_.peer_data_and_depths() << '\n';
        if (actions.move_qp && actions.move_qp->state != cep::QpState::error)
            handle(has_moved ? cep::Input{cep::QpMoved{}} : cep::QpFailed{});
    }

    bool move_qp(const cep::QpAttributes& attributes)
    {
        auto [attr, mask] = ndi::native::to_verbs(attributes, route_);
        if (ibv_modify_qp(qp_.get(), &attr, mask) != 0) return false;
        return attributes.state != cep::QpState::init || post_receive();
    }

    void receive()
    {
        cep::side_channel::Record record;
        asio::read(socket_, asio::buffer(record));
        const auto contents = cep::side_channel::decode(record);
        if (!contents) throw std::runtime_error{"the peer speaks another protocol"};
        route_.peer = contents->sender;
        std::visit([&](const auto& message) { handle(message); }, contents->message);
    }

    void wait_for(cep::State state)
    {
        while (endpoint_.state() != state) {
            if (endpoint_.state() == cep::State::closed)
                throw std::runtime_error{describe(endpoint_)};
            receive();
        }
    }

    ibv_sge element(std::size_t size)
    {
        return {reinterpret_cast<std::uintptr_t>(buffer_.data()), static_cast<std::uint32_t>(size),
                mr_->lkey};
    }

    bool post_receive()
    {
        ibv_sge room = element(buffer_.size());
        ibv_recv_wr request{.sg_list = &room, .num_sge = 1};
        ibv_recv_wr* refused = nullptr;
        return ibv_post_recv(qp_.get(), &request, &refused) == 0;
    }

    ibv_wc next_completion()
    {
        ibv_wc done{.status = IBV_WC_GENERAL_ERR};
        while (ibv_poll_cq(cq_.get(), 1, &done) == 0) {
        }
        if (done.status != IBV_WC_SUCCESS) throw std::runtime_error{ibv_wc_status_str(done.status)};
        return done;
    }

    [[nodiscard]] cep::Settings settings() const
    {
        ibv_device_attr device{};
        ibv_port_attr port{};
        check(ibv_query_device(context_.get(), &device));
        check(ibv_query_port(context_.get(), route_.port, &port));
        return {.max_depths = {static_cast<std::uint32_t>(device.max_qp_init_rd_atom),
                               static_cast<std::uint32_t>(device.max_qp_rd_atom)},
                .mtu = static_cast<cep::Mtu>(port.active_mtu)};
    }

    tcp::socket socket_;
    cep::side_channel::Port port_{
        .gid = ndi::Address::from_sockaddr(*socket_.local_endpoint().data())->ip};
    ndi::native::Route route_;
    std::array<char, 64> buffer_{};
    Owned<ibv_context> context_ = open_device(port_.gid, route_);
    Owned<ibv_pd> pd_ = owned(ibv_alloc_pd(context_.get()), ibv_dealloc_pd);
    Owned<ibv_mr> mr_ = owned(
        ibv_reg_mr(pd_.get(), buffer_.data(), buffer_.size(), unsigned{IBV_ACCESS_LOCAL_WRITE}),
        ibv_dereg_mr);
    Owned<ibv_cq> cq_ =
        owned(ibv_create_cq(context_.get(), 2, nullptr, nullptr, 0), ibv_destroy_cq);
    ibv_qp_init_attr wanted_{.send_cq = cq_.get(),
                             .recv_cq = cq_.get(),
                             .cap = {1, 1, 1, 1},
                             .qp_type = IBV_QPT_RC,
                             .sq_sig_all = 1};
    Owned<ibv_qp> qp_ = owned(ibv_create_qp(pd_.get(), &wanted_), ibv_destroy_qp);
    cep::LocalQp identity_{cep::Qpn{qp_->qp_num}, cep::Psn{std::random_device{}() & 0xff'ffffU}};
    cep::Endpoint endpoint_{settings()};
};

} // namespace

int main(int argc, char** argv)
try {
    const std::string_view role = argc == 3 ? argv[1] : "";
    if (role != "listen" && role != "connect")
        throw std::runtime_error{"usage: side_channel listen|connect HOST:PORT"};
    const ndi::Address address = ndi::resolve(argv[2]).front();
    const tcp::endpoint server{asio::ip::make_address(address.host()), address.port};

    asio::io_context io;
    if (role == "listen") {
        tcp::acceptor acceptor{io, server};
        std::cout << "listening on " << acceptor.local_endpoint() << '\n' << std::flush;
        Connection{acceptor.accept()}.run_server();
    } else {
        tcp::socket socket{io};
        socket.connect(server);
        Connection{std::move(socket)}.run_client();
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
