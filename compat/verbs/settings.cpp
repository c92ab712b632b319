#include <compat/verbs/settings.hpp>

#include <compat/verbs/call.hpp>
#include <ndi/base/text.hpp>
#include <ndi/roce/context.hpp>

namespace ndcm::compat::verbs {

const Settings& Settings::get()
try {
    return ndi::no_destructor<Settings>();
} catch (const ndi::Error& error) {
    tell_user(error.what());
    throw;
}

Settings::Settings()
    : options{ndi::Options::from_environment()},
      least_ack_timeout{std::exchange(options.ack_timeout, std::nullopt)},
      requires_grh{ndi::is_switched_on("NDCM_REQUIRE_GRH")},
      uses_standard_port{ndi::is_switched_on("NDCM_STANDARD_PORT")}
{
    // NDCM_FABRIC is for a program that has its own ndi, and may want to reach us by rdmacm.
    options.fabric = ndi::Fabric::roce;
    ndi::read_variable("NDCM_PCAP", [&](std::string_view text) { capture = text; });
    ndi::read_variable("NDCM_ADDRESS", [&](std::string_view text) {
        address = ndi::resolve(text).front();
        if (address.port == 0 && !address.ip.is_wildcard()) return;
        ndi::fail(ndi::Errc::bad_address, "{} must be one host, with no port", ndi::quoted(text));
    });
}

std::string Settings::interface() const
{
    return ndi::os::Machine::real()->interface_of(address);
}

cep::Depths Settings::max_depths() const
{
    cep::Depths most = ndi::roce::device_settings.max_depths;
    most.init_depth = std::min(most.init_depth, options.max_depths.init_depth);
    most.resp_res = std::min(most.resp_res, options.max_depths.resp_res);
    return most;
}

} // namespace ndcm::compat::verbs
