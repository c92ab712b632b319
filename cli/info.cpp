// ndcm info
#include <cli/session.hpp>
#include <cli/shortage.hpp>

namespace ndcm::cli {
namespace {

/// Calls `show` for each address, and reports those for which it throws. Fails if it always does,
/// if hardware is unusable, or if a shortage hides an adapter.
Status show_each(Session& session, const std::vector<ndi::Address>& addresses, const auto& show)
{
    bool shown = false;
    bool broken = false;
    for (const ndi::Address& address : addresses) {
        try {
            show(address);
            shown = true;
        } catch (const ndi::Error& error) {
            session.report().error(error.failure());
            if (status_of(error.code()) == Status::wrong_usage) return Status::wrong_usage;
            broken =
                broken || error.code() == ndi::Errc::device_unusable || is_shortage(error.code());
        }
    }
    return shown && !broken ? Status::done : Status::failed;
}

/// The adapter that --source names. A wildcard leaves the choice to the route, as in a connect.
std::optional<ndi::Adapter> source_adapter(const Session& session)
{
    const std::optional<ndi::Address> source = session.source();
    if (!source || source->ip.is_wildcard()) return std::nullopt;
    return ndi::Adapter{session.executor(), *source, session.args().options.fabric};
}

/// Leaves out the `peers` of the other IP family, unless all are: their error then says so.
void keep_family_of(const ndi::Address& source, std::vector<ndi::Address>& peers)
{
    const auto differs = [&](const ndi::Address& peer) {
        return peer.ip.is_v4() != source.ip.is_v4();
    };
    if (!std::ranges::all_of(peers, differs)) std::erase_if(peers, differs);
}

} // namespace

Status run_info(Session& session)
{
    const Arguments& args = session.args();
    const ndi::Fabric fabric = args.options.fabric;
    const Report& report = session.report();
    try {
        report.devices(ndi::rdma_devices(), {});
    } catch (const ndi::Error& error) {
        if (fabric == ndi::Fabric::rdmacm || is_shortage(error.code())) throw;
        report.devices({}, error.what());
    }

    const std::optional<ndi::Adapter> source = source_adapter(session);
    if (args.address.empty() && source) {
        report.adapter(source->info());
        return Status::done;
    }
    if (args.address.empty()) {
        const std::vector<ndi::Address> addresses = ndi::local_addresses();
        if (addresses.empty()) throw ndi::Error{no_address()};
        return show_each(session, addresses, [&](const ndi::Address& local) {
            report.adapter(ndi::Adapter{session.executor(), local, fabric}.info());
        });
    }

    std::vector<ndi::Address> peers = ndi::resolve(args.address);
    if (source) keep_family_of(source->info().address, peers);
    return show_each(session, peers, [&](const ndi::Address& peer) {
        const auto adapter =
            source ? *source : ndi::Adapter::reaching(session.executor(), peer, fabric);
        cep::Mtu mtu = adapter.mtu_to(peer);
        if (adapter.fabric() == ndi::Fabric::roce) mtu = std::min(mtu, args.options.mtu);
        report.path(peer, adapter.info(), mtu, args.options.tos.value_or(0));
    });
}

} // namespace ndcm::cli
