// A client of the device in each ABI, behind one interface.
#pragma once

#include "file.hpp"

#include <array>
#include <optional>

namespace ndcm::tests {

struct Depths {
    std::uint8_t init_depth = 0;
    std::uint8_t resp_res = 0;

    friend bool operator==(Depths, Depths) = default;
    friend std::ostream& operator<<(std::ostream& out, Depths depths)
    {
        return out << +depths.init_depth << '/' << +depths.resp_res;
    }
};

/// 1 is ND's; the others are IBAL's.
inline constexpr std::array versions{1U, 6U, 7U, 13U};

/// A file with an adapter, a domain, a queue, a QP, registered memory, and a fresh endpoint.
class Client {
public:
    [[nodiscard]] static std::unique_ptr<Client> of(std::uint32_t version);
    virtual ~Client() = default;

    /// Gives the port, in network order.
    virtual std::uint16_t listen() = 0;
    virtual Call get_request() = 0;
    virtual Call connect(const ndcm_sockaddr& peer, Depths depths, std::string_view data) = 0;
    virtual Call accept(Depths depths, std::string_view data) = 0;
    virtual Call complete() = 0;
    virtual Call reject(std::string_view data) = 0;
    virtual Call disconnect() = 0;

    /// The text of the peer's request, reply or reject.
    virtual std::string peer_text() = 0;

    /// Empty in version 6, which does not tell.
    virtual std::optional<Depths> peer_depths() = 0;

    /// Notes the cid, where a call gave one.
    virtual void succeed(Call call) { call.succeed(); }

    [[nodiscard]] ndcm_qp_info qp_info();
    [[nodiscard]] Depths qp_depths();
    [[nodiscard]] ndcm_sge piece(std::size_t offset, std::uint32_t length) const;

    /// Throws rather than hang.
    ndcm_completion next_completion() const;

    std::vector<char> memory = std::vector<char>(4096);
    File file;
    std::uint64_t adapter = 0;
    std::uint64_t pd = 0;
    std::uint64_t cq = 0;
    std::uint64_t mr = 0;
    std::uint64_t qp = 0;
    ndcm_nd_mr_tokens tokens{};
    ndcm_qp* queue_pair = nullptr;
    ndcm_cq* completions = nullptr;
};

/// Takes both through a whole handshake.
void establish(Client& active, Client& passive, Depths request = {4, 4}, Depths reply = {4, 4});

/// Takes them as far as the request.
[[nodiscard]] Call send_request(Client& active, Client& passive, Depths depths = {4, 4},
                                std::string_view data = {});

class NdClient : public Client {
public:
    NdClient();

    std::uint16_t listen() override;
    Call get_request() override;
    Call connect(const ndcm_sockaddr& peer, Depths depths, std::string_view data) override;
    Call accept(Depths depths, std::string_view data) override;
    Call complete() override { return on(NDCM_ND_CONNECTOR_COMPLETE_CONNECT, connector, 4); }
    Call reject(std::string_view data) override;
    Call disconnect() override { return on(NDCM_ND_CONNECTOR_DISCONNECT, connector, 4); }
    std::string peer_text() override;
    std::optional<Depths> peer_depths() override;

    /// A call whose input is a handle.
    Call on(std::uint32_t code, std::uint64_t handle, std::size_t out_size = 0);
    std::uint64_t create(std::uint32_t code, std::uint64_t parent);
    Call bind(std::uint32_t code, std::uint64_t handle, const ndcm_sockaddr& address);
    Call notify(std::uint32_t type = NDCM_NOTIFY_ANY);
    [[nodiscard]] ndcm_nd_qp_header qp_header() const;
    [[nodiscard]] ndcm_nd_mr_register registration() const;

    std::uint64_t connector = 0;
    std::uint64_t listener = 0;
};

class IbalClient : public Client {
public:
    explicit IbalClient(std::uint32_t its_version);

    std::uint16_t listen() override;
    Call get_request() override;
    Call connect(const ndcm_sockaddr& peer, Depths depths, std::string_view data) override;
    Call accept(Depths depths, std::string_view data) override;
    Call complete() override;
    Call reject(std::string_view data) override;
    Call disconnect() override;
    std::string peer_text() override;
    std::optional<Depths> peer_depths() override;
    void succeed(Call call) override;

    /// The code that this version has for a call.
    [[nodiscard]] std::uint32_t code(std::uint32_t in_13, std::uint32_t in_7) const
    {
        return version == 13 ? in_13 : in_7;
    }

    std::uint32_t new_cep();
    ndcm_ibal_connection_data connection_data();
    [[nodiscard]] Buffer request(const ndcm_sockaddr& peer, Depths depths,
                                 std::string_view data) const;
    [[nodiscard]] ndcm_ibal_listen listen_on(std::uint16_t port) const;
    [[nodiscard]] ndcm_ibal_create_qp qp_to_create() const;

    std::uint32_t version;
    std::uint32_t cid = 0;
    std::uint32_t listener = 0;
    bool is_passive = false;
    std::uint8_t rtu_init_depth = 255; ///< Version 6.
};

} // namespace ndcm::tests
