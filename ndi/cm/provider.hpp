// What a fabric gives to cm/. Nothing above this interface knows which fabric it has.
#pragma once

#include <ndi/faults.hpp>
#include <ndi/refusal.hpp>
#include <ndi/verbs/device.hpp>

namespace ndcm::ndi::cm {

class Id;
class Runtime;

/// A port that takes requests.
class ListenId : Pinned {
public:
    class Owner {
    public:
        /// take_request() may have a request now, or error() is set. It may destroy the ListenId.
        virtual void on_ready() = 0;

        /// A request was refused without asking the application.
        virtual void on_refusal(Refusal refusal) = 0;

    protected:
        ~Owner() = default;
    };

    virtual ~ListenId() = default;

    [[nodiscard]] virtual Address address() const = 0;

    /// The oldest waiting request, or null. After null, on_ready() says when to try again.
    [[nodiscard]] virtual std::shared_ptr<Id> take_request() = 0;

    /// The application has just asked for a request.
    virtual void on_asked() {}

    /// Set once no request can come any more.
    [[nodiscard]] error_code error() const { return error_; }

protected:
    explicit ListenId(Owner& owner) : owner_{owner} {}

    [[nodiscard]] Owner& owner() const { return owner_; }
    void set_error(error_code error) { error_ = error; }

    /// Also tells the owner.
    void fail(error_code error)
    {
        set_error(error);
        owner_.on_ready();
    }

private:
    Owner& owner_;
    error_code error_;
};

/// A fabric, running on one Runtime. Its calls and its objects' throw an Error when they fail.
class Provider : Pinned {
public:
    virtual ~Provider() = default;

    [[nodiscard]] virtual std::shared_ptr<verbs::SourceAddress> open(const Address& local) = 0;
    [[nodiscard]] virtual std::unique_ptr<ListenId>
    listen(const Address& local, const Options& options, ListenId::Owner& owner) = 0;

    /// An idle id from `port` of `source`, or from any port if that is 0.
    [[nodiscard]] virtual std::shared_ptr<Id> create_id(verbs::SourceAddress& source,
                                                        std::uint16_t port, const Address& peer,
                                                        const Options& options) = 0;

    /// As PortReservation, while the result lives. Null where nothing needs to be held.
    [[nodiscard]] virtual std::shared_ptr<void> reserve_port(const Address& /*local*/,
                                                             bool /*must_be_unused*/)
    {
        return nullptr;
    }

    /// While the result lives, calls `on_moved` when `local` moves to another port, as when a bond
    /// fails over. That may destroy the result. Null where an address has no port.
    [[nodiscard]] virtual std::shared_ptr<void>
    watch_address(const Address& /*local*/, const std::function<void()>& /*on_moved*/)
    {
        return nullptr;
    }

    /// As Adapter::counters().
    [[nodiscard]] virtual Counters counters(const verbs::Context& context) const
    {
        return context.statistics().snapshot();
    }

    /// As in ndi/context.hpp, for a fabric that runs in the process.
    virtual void set_faults(const Faults& /*faults*/) {}
    virtual void start_capture(const std::string& /*path*/) {}
    virtual void stop_capture() {}

    /// As os::Reactor's.
    virtual void on_idle() {}
    virtual void on_fork() = 0;

protected:
    Provider() = default;
};

/// A row of a Runtime's table of fabrics. The last row runs in the process, and claims everything.
struct FabricEntry {
    Fabric fabric;
    bool is_in_process;
    /// Whether it is meant to serve `local`, usable or not. For a wildcard, any such address.
    bool (*claims)(const Address& local);
    std::unique_ptr<Provider> (*start)(Runtime& runtime);
};

} // namespace ndcm::ndi::cm
