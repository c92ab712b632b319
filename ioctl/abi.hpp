// What an ABI version is: a table from codes to functions, with its statuses.
#pragma once

#include <ioctl/file.hpp>
#include <ioctl/session.hpp>

#include <initializer_list>
#include <vector>

namespace ndcm::ioctl {

/// One ioctl, while it runs.
class Exchange {
public:
    /// `input` is the device's own copy.
    Exchange(File& file, std::span<const std::byte> input, Output output, std::uint64_t tag,
             std::span<const StatusMapping> status_map)
        : file_{file}, input_{input}, output_{output}, tag_{tag}, status_map_{status_map}
    {}

    [[nodiscard]] File& file() const { return file_; }

    /// @throws StatusError if the file has none.
    [[nodiscard]] Session& session() const;

    /// The object that `handle` names. @throws BadHandle
    template <class T>
    [[nodiscard]] T& get(std::uint64_t handle) const
    {
        return session().get<T>(handle);
    }

    /// Makes an object, and gives its handle.
    template <class T, class... Args>
    std::uint64_t make(Args&&... args) const
    {
        return session().add(std::make_shared<T>(std::forward<Args>(args)...));
    }

    /// Starts a session in `abi`.
    void bind(const Abi& abi) const;

    /// Lets another open file, which has no session, into this one's.
    void bind_file(ndcm_file other, bool holds_session) const;

    [[nodiscard]] std::span<const std::byte> input() const { return input_; }

    /// A part of the input. @throws StatusError if it reaches past the end.
    [[nodiscard]] std::span<const std::byte> input(std::uint32_t offset, std::uint32_t size) const;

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

    /// Makes this a call that pends. If the function then throws, it never was one.
    Call& pend();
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
    std::span<const std::byte> input_;
    Output output_;
    std::uint64_t tag_;
    std::span<const StatusMapping> status_map_;
    Call* call_ = nullptr;
    ndcm_status status_ = NDCM_STATUS_SUCCESS;
};

/// As a function's result: it pends, and its Call will write a `T`.
template <class T>
struct Pended {};

/// One code, and the function behind it. The function's signature says what the buffers hold. One
/// that returns nothing takes an output of any length.
struct Entry {
    template <class Out, class In>
    Entry(std::uint32_t its_code, Out (*function)(Exchange&, const In&),
          std::initializer_list<StatusMapping> its_status_map = {})
        : code{its_code}, input_size{sizeof(In)}, status_map{its_status_map}
    {
        if constexpr (!std::is_void_v<Out>) output_size = size_of(static_cast<Out*>(nullptr));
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
        : code{its_code}, run{function}, takes_longer_input{true}
    {}

    /// In an ABI of exact sizes, lets this input be longer.
    [[nodiscard]] Entry or_longer() &&
    {
        takes_longer_input = true;
        return std::move(*this);
    }

    /// Makes this the call that starts a session, and so is for files without one.
    [[nodiscard]] Entry opening() &&
    {
        opens = true;
        return std::move(*this);
    }

    /// Marks this as a call that only frees a handle, which the child of a fork() may do too.
    [[nodiscard]] Entry freeing() &&
    {
        frees = true;
        return std::move(*this);
    }

    std::uint32_t code;
    std::size_t input_size = 0;
    std::optional<std::size_t> output_size;
    std::vector<StatusMapping> status_map;
    std::function<void(Exchange&)> run;
    bool takes_longer_input = false;
    bool opens = false;
    bool frees = false;

private:
    template <class T>
    static std::size_t size_of(T* /*result*/)
    {
        return sizeof(T);
    }

    template <class T>
    static std::size_t size_of(Pended<T>* /*result*/)
    {
        return sizeof(T);
    }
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
    /// For a call before the session is started, and for starting it twice. Empty if none is
    /// needed.
    std::optional<ndcm_status> wrong_bind_state;
    std::vector<Entry> entries;

    /// Null if the code is not one of this ABI's.
    [[nodiscard]] const Entry* find(std::uint32_t code) const;
};

/// Every version that a file can bind. A new one is a new table in this list.
[[nodiscard]] const std::vector<Abi>& known_abis();

/// Frees the tables, which no session may be using. The next use makes them anew.
void free_abis();

/// @throws StatusError if there is none.
[[nodiscard]] const Abi& known_abi(std::uint32_t family, std::uint32_t version);

// The tables, in abi/.
[[nodiscard]] Abi nd_version_1();
[[nodiscard]] Abi ibal_version_6();
[[nodiscard]] Abi ibal_version_7();
[[nodiscard]] Abi ibal_version_13();
[[nodiscard]] Abi own_queries();

/// Checks an ioctl against its table, and runs it. As ndcm_ioctl().
ndcm_status dispatch(File& file, File::Lock& lock, std::uint32_t code,
                     std::span<const std::byte> input, Output& output, std::uint64_t tag);

} // namespace ndcm::ioctl
