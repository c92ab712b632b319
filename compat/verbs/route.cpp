#include <compat/verbs/route.hpp>

#include <compat/verbs/call.hpp>
#include <compat/verbs/settings.hpp>
#include <ndi/roce/agent.hpp>
#include <ndi/roce/fabric.hpp>

namespace ndcm::compat::verbs {
namespace {

using ndi::roce::AddressVector;
using ndi::roce::is_same_host;
using ndi::roce::standard_port;

AddressVector out_of_band(Stack& stack, const ndi::roce::Socket& own, const cep::IpAddress& host,
                          const ibv_qp_attr& attr)
{
    const ndi::Address& local = own->address();
    const ndi::Address remote{{host, standard_port, host.is_link_local() ? local.scope : 0}};
    const std::uint8_t tos = attr.ah_attr.is_global != 0 ? attr.ah_attr.grh.traffic_class : 0;
    AddressVector vector{own, {local, remote}, tos};
    const bool is_local = is_same_host(vector.path);
    if (!is_local && local.ip.is_loopback()) {
        refuse(ENETUNREACH, "{} cannot be reached from loopback; set NDCM_ADDRESS on both sides",
               remote.host());
    }
    std::ignore =
        stack.runtime().route_to(remote, local.with_port(0)); // It throws if there is none.

    const std::optional<std::uint16_t> port = port_in(cep::Qpn{attr.dest_qp_num});
    if (port && (is_local || !Settings::get().uses_standard_port)) {
        vector.path.remote.port = *port;
    } else if (!is_local) {
        // Linux and adapters send to the standard port only.
        vector.socket =
            ndi::roce::agent_of(stack.runtime()).sockets().at(local.with_port(standard_port));
        vector.path.local.port = standard_port;
    }
    return vector;
}

} // namespace

Route find_route(Stack& stack, const ndi::roce::Socket& own, const ibv_qp_attr& attr)
{
    cep::IpAddress host = own->address().ip;
    if (attr.ah_attr.is_global != 0) host.bytes = std::to_array(attr.ah_attr.grh.dgid.raw);

    const auto [first, end] = stack.routes.equal_range({host, cep::Qpn{attr.dest_qp_num}});
    AddressVector vector =
        first != end ? std::prev(end)->second : out_of_band(stack, own, host, attr);
    // On this machine the peer has asked for the same buffer, under the same limit.
    const std::size_t buffer = is_same_host(vector.path) ? vector.socket->buffer_size() : 0;
    auto peer =
        ndi::roce::Peer::at(ndi::roce::agent_of(stack.runtime()).peers, vector.path.remote, buffer);
    return {std::move(vector), std::move(peer)};
}

} // namespace ndcm::compat::verbs
