#pragma once

#include <cep/types.hpp>
#include <ndi/verbs/device.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

namespace ndcm::ndi::roce {

class Inbox;

/// The roce fabric's one device in a process. Any thread may call it. It takes the device lock.
class Device final : public verbs::Device {
public:
    /// That of `machine`, for as long as anything uses it.
    static std::shared_ptr<verbs::Device> of(const std::shared_ptr<os::Machine>& machine);

    explicit Device(std::shared_ptr<os::Machine> machine) : verbs::Device{std::move(machine)} {}

    [[nodiscard]] const Capabilities& capabilities() const override;
    std::shared_ptr<verbs::Pd> create_pd() override;

    /// A number that no context has, for a QP on that of `inbox`: `chosen`, or else a random one.
    [[nodiscard]] cep::Qpn add_qp(Inbox& inbox, std::optional<cep::Qpn> chosen);
    void remove_qp(cep::Qpn qpn);

    /// Gives a packet to the context that has its QP. False if none has.
    bool pass_on(cep::Qpn qpn, const cep::Path& path, cep::Bytes packet);

private:
    os::Random random_{machine()};
    boost::unordered_flat_map<cep::Qpn, Inbox*> qps_;
};

/// A table of QPs keeps what it has grown to, so it is replaced once it is empty.
template <class Table>
void erase_qp(Table& table, cep::Qpn qpn)
{
    table.erase(qpn);
    constexpr std::size_t worth_freeing = 32;
    if (table.empty() && table.bucket_count() > worth_freeing) Table{}.swap(table);
}

} // namespace ndcm::ndi::roce
