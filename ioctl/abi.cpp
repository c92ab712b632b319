#include <ioctl/abi.hpp>

#include <boost/container/small_vector.hpp>
#include <boost/scope_exit.hpp>

#include <cstdio>

namespace ndcm::ioctl {
namespace {

constexpr std::size_t max_input = std::size_t{64} * 1024;

/// The table that has `code`. The same number means different calls in different versions.
const Abi& abi_for(const Session* session, std::uint32_t code)
{
    const Abi& queries = query_abi();
    if (session != nullptr && session->abi().find(code) != nullptr) return session->abi();
    if (queries.find(code) != nullptr) return queries;
    for (const Abi& abi : known_abis()) {
        if (session == nullptr && abi.find(code) != nullptr) return abi;
    }
    std::array<char, 11> hex{};
    std::snprintf(hex.data(), hex.size(), "0x%08x", code);
    fail(NDCM_STATUS_INVALID_DEVICE_REQUEST,
         std::string{hex.data()} + " is no code for user programs in this file's ABI");
}

void check_size(const Abi& abi, const char* buffer, std::size_t size, std::size_t wanted,
                bool may_be_longer)
{
    if (size == wanted || (size > wanted && may_be_longer)) return;
    fail(abi.wrong_size, std::string{"the "} + buffer + " has " + std::to_string(size) +
                             " bytes, and this code takes " + std::to_string(wanted));
}

void check_buffers(const Abi& abi, const Entry& entry, std::span<const std::byte> input,
                   const Output& output)
{
    check_size(abi, "input", input.size(), entry.input_size,
               !abi.exact_sizes || entry.rules.longer_input);
    if (abi.inputs_have_version) {
        require(std::memcmp(input.data(), &abi.version, sizeof abi.version) == 0,
                NDCM_STATUS_INVALID_DEVICE_REQUEST, "the input's version is not the file's");
    }
    if (entry.output_size)
        check_size(abi, "output", output.room(), *entry.output_size, !abi.exact_sizes);
}

} // namespace

Session& Exchange::session() const
{
    const std::shared_ptr<Session> session = file_.session();
    require(session != nullptr, NDCM_STATUS_INVALID_DEVICE_STATE, "the file has bound no ABI");
    return *session;
}

void Exchange::bind(std::uint32_t family, std::uint32_t version) const
{
    for (const Abi& abi : known_abis()) {
        if (abi.family == family && abi.version == version)
            return file_.join(std::make_shared<Session>(abi), true);
    }
    fail(NDCM_STATUS_INVALID_PARAMETER,
         "version " + std::to_string(version) + " is unknown; NDCM_QUERY_VERSIONS lists them");
}

void Exchange::bind_file(ndcm_file other, bool holds_session) const
{
    const std::shared_ptr<File> joining = find_file(other);
    require(joining && !joining->session(), NDCM_STATUS_INVALID_PARAMETER,
            "the other file must be open, and not yet bound");
    require_own(*joining->engine());
    joining->use_engine_of(file_, lock_);
    joining->join(file_.session(), holds_session);
}

void Exchange::unlocked(const std::function<void()>& work) const
{
    lock_.engine = file_.engine(); // The last file may be closed meanwhile.
    {
        lock_.held.unlock();
        BOOST_SCOPE_EXIT_ALL(&)
        {
            lock_.held.lock();
        };
        work();
    }
    require(file_.engine() != nullptr, NDCM_STATUS_INVALID_HANDLE, "the file was closed");
}

const Entry* Abi::find(std::uint32_t code) const
{
    const auto entry = std::ranges::find(entries, code, &Entry::code);
    return entry == entries.end() ? nullptr : &*entry;
}

ndcm_status dispatch(File& file, DeviceLock& lock, std::uint32_t code,
                     std::span<const std::byte> input, Output& output, std::uint64_t tag)
{
    const Session* const session = file.session().get();
    const Abi& abi = abi_for(session, code);
    const Entry& entry = *abi.find(code);
    if (!entry.rules.frees) require_own(*file.engine());
    if (abi.wrong_bind_state && entry.rules.opens == (session != nullptr))
        fail(*abi.wrong_bind_state,
             entry.rules.opens ? "the file is already bound" : "bind the file first");

    require(input.size() <= max_input, NDCM_STATUS_INVALID_BUFFER_SIZE, "the input is over 64 KiB");
    // Another thread may be changing the original, and the output may be the same memory.
    const boost::container::small_vector<std::byte, 256> copy{input.begin(), input.end()};
    Exchange exchange{file, lock, {copy.data(), copy.size()}, output, tag, entry.rules.status_map};
    check_buffers(abi, entry, exchange.input(), output);

    try {
        entry.run(exchange);
    } catch (...) {
        if (exchange.pending() != nullptr) file.withdraw(*exchange.pending());
        return map_status(status_of_exception(), entry.rules.status_map);
    }
    if (exchange.pending() == nullptr) {
        output = exchange.output();
        return exchange.status();
    }
    if (tag != NDCM_BLOCK) return NDCM_STATUS_PENDING;

    const ndcm_result result = file.await(lock, *exchange.pending());
    output.set_count(result.bytes);
    return result.status;
}

} // namespace ndcm::ioctl
