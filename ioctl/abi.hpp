// What an ABI version is: a table from codes to functions, with its statuses.
#pragma once

#include <ioctl/file.hpp>
#include <ioctl/session.hpp>

#include <vector>

namespace ndcm::ioctl {

/// One ioctl, while it runs.
class Exchange {
public:
    /// `input` is the device's own copy.
    Exchange(File& file, DeviceLock& lock, std::span<const std::byte> input, Output output,
             std::uint64_t tag, StatusMap status_map)
        : file_{file},
          lock_{lock},
          input_{input},
          output_{output},
          tag_{tag},
          status_map_{status_map}
    {}

    [[nodiscard]] Engine& engine() const { return *file_.engine(); }

    /// @throws StatusError if the file has none.
    [[nodiscard]] Session& session() const;

    /// The object that `handle` names. @throws BadHandle
    template <class T>
    [[nodiscard]] T& get(std::uint64_t handle) const
    {
        return as<T>(session().find(handle));
    }

    /// Makes an object, and gives its handle.
    template <class T, class... Args>
    std::uint64_t make(Args&&... args) const
    {
        return session().add(std::make_shared<T>(std::forward<Args>(args)...));
    }

    /// Starts a session in that ABI. @throws StatusError if there is none.
    void bind(std::uint32_t family, std::uint32_t version) const;

    /// Lets another open file, which has no session, into this one's.
    void bind_file(ndcm_file other, bool holds_session) const;

    [[nodiscard]] std::span<const std::byte> input() const { return input_; }
    [[nodiscard]] Output& output() { return output_; }

    /// Writes the entries that fit, with MORE_ENTRIES if that is not all. Given no buffer, gives
    /// BUFFER_OVERFLOW and the size that is needed.
    template <class T>
    void write_list(std::span<const T> entries)
    {
        const std::size_t fitting = std::min(entries.size(), output_.room() / sizeof(T));
        output_.write_bytes(std::as_bytes(entries.first(fitting)));
        if (fitting == entries.size()) return;
        set_truncated(output_.room() == 0 ? NDCM_STATUS_BUFFER_OVERFLOW : NDCM_STATUS_MORE_ENTRIES);
        if (output_.room() == 0) output_.set_count(entries.size_bytes());
    }

    /// Runs `work()` without the device's lock. Meanwhile any handle may be freed, so hold a share
    /// of what it uses. Not after pend(). @throws StatusError if the file is closed by then.
    void unlocked(const std::function<void()>& work) const;

    /// Makes this a call that pends. If the function then throws, it never was one.
    Call& pend() { return *(call_ = &file_.add_call(tag_, output_, status_map_)); }
    [[nodiscard]] Call* pending() const { return call_; }

    /// For a result that comes with output, and yet is no plain success.
    void set_truncated(ndcm_status status)
    {
        status_ = status;
        set_last_error("the output is too small for all of it");
    }

    [[nodiscard]] ndcm_status status() const { return status_; }

private:
    File& file_;
    DeviceLock& lock_;
    std::span<const std::byte> input_;
    Output output_;
    std::uint64_t tag_;
    StatusMap status_map_;
    Call* call_ = nullptr;
    ndcm_status status_ = NDCM_STATUS_SUCCESS;
};

/// As a function's result: it pends, and its Call will write a `T`.
template <class T>
struct Pended {};

template <class Out>
constexpr std::size_t output_size_of = sizeof(Out);
template <class T>
constexpr std::size_t output_size_of<Pended<T>> = sizeof(T);

/// How one code differs from most.
struct Rules {
    bool opens = false;        ///< It starts a session, and so is for files without one.
    bool frees = false;        ///< It only frees a handle, which the child of a fork() may do too.
    bool longer_input = false; ///< Its input may be too long, even in an ABI of exact sizes.
    std::vector<StatusMapping> status_map;
};

/// One code, and the function behind it. The function's signature says what the buffers hold. One
/// that returns nothing takes an output of any length.
struct Entry {
    template <class Out, class In>
    Entry(std::uint32_t its_code, Out (*function)(Exchange&, const In&), Rules its_rules = {})
        : code{its_code}, input_size{sizeof(In)}, rules{std::move(its_rules)}
    {
        if constexpr (!std::is_void_v<Out>) output_size = output_size_of<Out>;
        run = [function](Exchange& exchange) {
            In in;
            std::memcpy(&in, exchange.input().data(), sizeof in);
            if constexpr (std::is_void_v<Out> || std::is_empty_v<Out>) {
                function(exchange, in);
            } else {
                exchange.output().write(function(exchange, in));
            }
        };
    }

    /// For a function that takes any input.
    Entry(std::uint32_t its_code, void (*function)(Exchange&))
        : code{its_code}, rules{.longer_input = true}, run{function}
    {}

    std::uint32_t code;
    std::size_t input_size = 0;
    std::optional<std::size_t> output_size;
    Rules rules;
    std::function<void(Exchange&)> run;
};

/// One version of one family of calls.
struct Abi {
    std::uint32_t family = 0;
    std::uint32_t version = 0;
    /// Whether every input begins with that version.
    bool inputs_have_version = false;
    /// Whether a buffer that is too long is as wrong as one that is too short.
    bool exact_sizes = false;
    ndcm_status wrong_size = NDCM_STATUS_BUFFER_TOO_SMALL;
    /// For a call before the session starts, and for a second start. Empty if it needs no session.
    std::optional<ndcm_status> wrong_bind_state;
    std::vector<Entry> entries;

    /// Null if the code is not one of this ABI's.
    [[nodiscard]] const Entry* find(std::uint32_t code) const;
};

/// Every version that a file can bind. A new one is a new table in this list.
[[nodiscard]] const std::vector<Abi>& known_abis();

/// The queries, which work on any file.
[[nodiscard]] const Abi& query_abi();

// These make the tables, in abi/.
[[nodiscard]] Abi nd_version_1();
[[nodiscard]] Abi ibal_version(std::uint32_t number);
[[nodiscard]] Abi query_calls();

/// Checks an ioctl against its table, and runs it. As ndcm_ioctl().
ndcm_status dispatch(File& file, DeviceLock& lock, std::uint32_t code,
                     std::span<const std::byte> input, Output& output, std::uint64_t tag);

} // namespace ndcm::ioctl
