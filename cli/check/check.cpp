// ndcm check. Only its children use ndi's objects, so no driver can block this process.
#include <cli/check/child.hpp>
#include <cli/check/claims.hpp>
#include <cli/check/results.hpp>
#include <cli/check/trial.hpp>
#include <cli/output.hpp>
#include <cli/session.hpp>
#include <cli/shortage.hpp>
#include <ndi/context.hpp>

#include <nlohmann/json.hpp>

#include <set>

namespace ndcm::cli::check {

/// What a child found when it opened an adapter, or listed the devices.
struct Probe {
    enum class Kind : std::uint8_t { found, absent, unusable };

    Kind kind = Kind::found;
    std::string message{};
    Target target{};
    std::vector<std::string> devices{};
};

// As they travel from a child.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, address, fabric, device, port, transport, driver,
                                   firmware)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probe, kind, message, target, devices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, outcome, message)

namespace {

using nlohmann::json;

std::string message_of(const std::exception& error)
{
    return printable(with_memory_limits(failure_of(error)));
}

Target target_of(const ndi::AdapterInfo& info)
{
    return {printable(info.address.to_string()),
            info.fabric,
            printable(info.device),
            info.port,
            printable(info.transport),
            printable(info.driver),
            printable(info.firmware)};
}

/// The addresses that a device may have: IPv4 first, and link-local ones last.
std::vector<ndi::Address> device_addresses()
{
    std::vector<ndi::Address> addresses = ndi::local_addresses();
    std::erase_if(addresses, [](const ndi::Address& one) { return one.ip.is_loopback(); });
    std::ranges::sort(addresses, {}, [](const ndi::Address& one) {
        return std::pair{!one.ip.is_v4(), one.scope != 0};
    });
    return addresses;
}

class Checker {
public:
    explicit Checker(const Arguments& args) : args_{args}, results_{args.json} {}

    Status run()
    {
        const auto start = std::chrono::steady_clock::now();
        const bool names_device = !args_.address.empty() && is_device(args_.address);
        const std::vector<ndi::Address> named = args_.address.empty() || names_device
                                                    ? std::vector<ndi::Address>{}
                                                    : ndi::resolve(args_.address);
        catch_interrupts();
        if (names_device) {
            choose_ports_of({args_.address});
        } else {
            named.empty() ? choose_all() : choose_one_of(named);
        }
        for (const auto& [address, target] : chosen_) check(address, target);

        if (is_interrupted()) {
            if (!output_error()) Report{args_.json, false}.error({.message = "interrupted"});
            return Status::failed;
        }
        results_.summary(std::chrono::steady_clock::now() - start);
        return results_.is_success() ? Status::done : Status::failed;
    }

private:
    /// For one job. Each wait inside it has the timeout itself, and says what it waited for.
    [[nodiscard]] std::optional<cep::Duration> deadline() const
    {
        if (args_.options.timeout == cep::Duration{}) return {};
        return std::max<cep::Duration>(3 * args_.options.timeout, std::chrono::seconds{3});
    }

    // In a child

    ndi::Adapter open(const ndi::Address& address, ndi::Fabric fabric)
    {
        if (!context_) {
            context_.emplace(1);
            ndi::set_faults(context_->get_executor(), args_.faults);
        }
        return {context_->get_executor(), address, fabric};
    }

    Verdict judge(const Claim& claim, const ndi::Address& address, ndi::Fabric fabric)
    {
        try {
            const ndi::Adapter adapter = open(address, fabric);
            Trial trial{*context_, adapter, args_.options};
            if (!claim.is_made_by(trial.can())) return {Outcome::not_claimed};
            claim.run(trial);
            return {Outcome::passed};
        } catch (const Skipped& reason) {
            return {Outcome::skipped, printable(reason.what())};
        } catch (const std::exception& error) {
            return {Outcome::failed, message_of(error)};
        }
    }

    static Probe attempt(const std::function<Probe()>& look)
    {
        try {
            return look();
        } catch (const std::exception& error) {
            const ndi::error_code code = failure_of(error).code;
            const bool absent =
                code == ndi::Errc::no_device || code == ndi::Errc::address_not_local;
            return {absent ? Probe::Kind::absent : Probe::Kind::unusable, message_of(error)};
        }
    }

    // In the parent

    /// Has a child call `look` for each of `subjects`. An interrupt cuts the result short.
    std::vector<Probe> probe(const std::vector<std::string>& subjects,
                             const std::function<Probe(std::size_t)>& look)
    {
        std::vector<Probe> probes;
        run_in_child(
            subjects.size(), deadline(),
            [&](std::size_t index) { return json(attempt([&] { return look(index); })).dump(); },
            [&](std::size_t index, const Answer& answer) {
                probes.push_back(answer.line ? json::parse(*answer.line).get<Probe>()
                                             : Probe{Probe::Kind::unusable,
                                                     subjects[index] + " " + answer.cause});
            });
        return probes;
    }

    std::vector<Probe> probe_adapters(const std::vector<ndi::Address>& addresses,
                                      ndi::Fabric fabric)
    {
        std::vector<std::string> subjects;
        subjects.reserve(addresses.size());
        for (const ndi::Address& address : addresses)
            subjects.push_back("opening the adapter of " + address.host());
        return probe(subjects, [&](std::size_t index) {
            const ndi::AdapterInfo info = open(addresses[index], fabric).info();
            if (info.port_state != "active") {
                return Probe{Probe::Kind::unusable,
                             "the interface of " + addresses[index].host() + " is down"};
            }
            return Probe{.target = target_of(info)};
        });
    }

    /// Takes the first of a name's addresses that is this machine's.
    void choose_one_of(const std::vector<ndi::Address>& addresses)
    {
        if (addresses.front().ip.is_wildcard()) {
            throw ndi::Error{{.code = ndi::Errc::bad_address,
                              .message = args_.address + " stands for every address: give one "
                                                         "adapter's, or none to check them all"}};
        }
        const std::vector<Probe> probes = probe_adapters(addresses, args_.options.fabric);
        if (is_interrupted()) return;
        for (std::size_t index = 0; index < probes.size(); ++index) {
            const Probe& found = probes[index];
            if (found.kind == Probe::Kind::unusable) throw ndi::Error{{.message = found.message}};
            if (found.kind == Probe::Kind::absent) continue;
            chosen_.emplace_back(addresses[index], found.target);
            return;
        }
        throw ndi::Error{{.message = probes.front().message}};
    }

    void choose_all()
    {
        if (args_.options.fabric != ndi::Fabric::roce) choose_devices();
        if (args_.options.fabric == ndi::Fabric::rdmacm) return;
        const ndi::Address loopback = ndi::Address::parse("127.0.0.1");
        for (const Probe& found : probe_adapters({loopback}, ndi::Fabric::roce)) {
            if (found.kind == Probe::Kind::found) {
                chosen_.emplace_back(loopback, found.target);
            } else {
                results_.unusable(found.message);
            }
        }
    }

    Probe list_devices()
    {
        const std::vector<Probe> lists = probe({"listing the RDMA devices"}, [](std::size_t) {
            Probe found{.devices = ndi::rdma_devices()};
            for (std::string& device : found.devices) device = printable(device);
            return found;
        });
        return lists.empty() ? Probe{} : lists.front();
    }

    bool is_device(const std::string& name)
    {
        return args_.options.fabric != ndi::Fabric::roce &&
               std::ranges::count(list_devices().devices, name) != 0;
    }

    void choose_devices()
    {
        const Probe list = list_devices();
        if (is_interrupted()) return;
        if (list.kind == Probe::Kind::unusable) return results_.unusable(list.message);
        if (list.kind == Probe::Kind::absent) {
            if (args_.options.fabric == ndi::Fabric::rdmacm)
                throw ndi::Error{{.message = list.message}};
            return results_.note({}, list.message);
        }
        choose_ports_of(list.devices);
    }

    /// An idle device beside a working one gets a note. If none works, that is a failure, so that
    /// roce's results are not mistaken for a device's.
    void choose_ports_of(const std::vector<std::string>& devices)
    {
        const bool has_complained = !choose_ports(devices);
        for (const std::string& device : devices) {
            const auto is_on_it = [&](const auto& one) { return one.second.device == device; };
            if (is_interrupted() || std::ranges::any_of(chosen_, is_on_it)) continue;
            const std::string why =
                device + " is not checked: it has no usable IP address on an interface that is up";
            chosen_.empty() && !has_complained ? results_.unusable(why)
                                               : results_.note(device, why);
        }
    }

    /// Takes one address for each port of each device. False if it has reported a failure.
    bool choose_ports(const std::vector<std::string>& devices)
    {
        const std::vector<ndi::Address> addresses = device_addresses();
        const std::vector<Probe> probes = probe_adapters(addresses, ndi::Fabric::rdmacm);
        std::set<std::pair<std::string, unsigned>> ports;
        std::set<std::string> complaints;
        for (std::size_t index = 0; index < probes.size(); ++index) {
            const Probe& found = probes[index];
            if (found.kind == Probe::Kind::unusable && complaints.insert(found.message).second)
                results_.unusable(found.message);
            if (found.kind == Probe::Kind::found &&
                std::ranges::count(devices, found.target.device) != 0 &&
                ports.emplace(found.target.device, found.target.port).second)
                chosen_.emplace_back(addresses[index], found.target);
        }
        return complaints.empty();
    }

    void check(const ndi::Address& address, const Target& target)
    {
        if (is_interrupted()) return;
        results_.heading(target);
        run_in_child(
            claims.size(), deadline(),
            [&](std::size_t index) {
                return json(judge(claims[index], address, target.fabric)).dump();
            },
            [&](std::size_t index, const Answer& answer) {
                const Verdict verdict = answer.line ? json::parse(*answer.line).get<Verdict>()
                                                    : Verdict{Outcome::failed, answer.cause};
                results_.row(target, claims[index].name, verdict, answer.elapsed);
            });
    }

    const Arguments& args_;
    Results results_;
    std::vector<std::pair<ndi::Address, Target>> chosen_;
    std::optional<boost::asio::io_context> context_; // Only a child makes it.
};

} // namespace
} // namespace ndcm::cli::check

ndcm::cli::Status ndcm::cli::run_check(const Arguments& args)
{
    return check::Checker{args}.run();
}
