#pragma once

#include <ndi/detail/descriptor.hpp>
#include <ndi/detail/runtime.hpp>

namespace ndcm::ndi::roce {

/// An unconnected UDP socket that many connections share. It knows nothing of RoCE's content.
class Socket : public std::enable_shared_from_this<Socket>, detail::Pinned {
public:
    /// Takes what arrives. It is called from the Poller alone, never from within a send.
    class Receiver {
    public:
        virtual void on_datagram(const cep::Path& path, cep::Bytes bytes,
                                 std::uint8_t traffic_class) = 0;

        /// A datagram that began with `quoted` did not get to `path.remote`. The local IP of `path`
        /// is the socket's, which may be a wildcard.
        virtual void on_undelivered(const cep::Path& path, cep::Bytes quoted, int error) = 0;

        /// Follows every few datagrams, and the last: the time to answer them together.
        virtual void on_pause() = 0;

    protected:
        ~Receiver() = default;
    };

    /// Binds `address`, or throws. `::` takes IPv4 too.
    Socket(detail::Runtime& runtime, const Address& address, Receiver& receiver);

    [[nodiscard]] const Address& address() const { return address_; }

    /// The size of its receive buffer, as the kernel counts.
    [[nodiscard]] std::size_t room() const { return room_; }

    /// Never blocks. A full buffer loses the datagram, as a network might.
    /// More than `each` bytes go as several datagrams of that size; see Train.
    /// False if the kernel knows that the route cannot carry a datagram of that size.
    bool send(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class,
              std::size_t each = SIZE_MAX);

    /// The child of a fork() shares the socket with its parent. There it neither sends nor
    /// receives, until the child shows that it means to go on with it.
    void set_inherited(bool inherited);
    [[nodiscard]] bool is_inherited() const { return inherited_; }

    /// Marks it as this process's, until that closes it or ends. False if another process has.
    bool try_own();

private:
    struct Undelivered {
        cep::Address remote;
        std::vector<std::byte> quoted;
        int error = 0;
    };

    /// What the kernel may join into one read.
    using Buffer = std::array<std::byte, 65'536>;

    void on_ready();
    int receive();
    void collect_errors();
    void report_errors();

    Receiver& receiver_;
    detail::Descriptor fd_;
    Address address_;
    std::size_t room_;
    bool inherited_ = false;
    std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
    std::vector<Undelivered> undelivered_;
    detail::Watch watch_;
    detail::Timer report_soon_;
};

} // namespace ndcm::ndi::roce
