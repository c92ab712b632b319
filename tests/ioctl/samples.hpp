// A well-formed input for every code of an ABI, for the tests that then spoil it.
#pragma once

#include "client.hpp"

#include <map>

namespace ndcm::tests {

enum class Kind : std::uint8_t { adapter, pd, cq, mr, mw, srq, qp, connector, listener };

struct Sample {
    /// Where the input names an object.
    struct Field {
        std::size_t offset;
        std::size_t size; ///< 8 for a handle, 4 for a cid.
        Kind kind;
    };

    std::uint32_t code;
    Buffer input;
    std::size_t output_size = 0; ///< The least that it takes.
    /// For an IBAL call that reports in its output: where.
    std::optional<std::size_t> status_at;
    /// What it makes, and where the output has the handle.
    std::optional<Field> makes;
    /// From here on the input holds addresses, of memory or of hosts, which a test must not vary.
    std::size_t addresses_from = SIZE_MAX;
    std::vector<Field> fields;
};

/// A client that has one object of every kind, a listener among them, and the samples that name
/// them.
struct World {
    explicit World(std::uint32_t version);

    std::unique_ptr<Client> client;
    std::map<Kind, std::uint64_t> handles; ///< IBAL's connector and listener are cids.
    std::vector<Sample> samples;
};

/// Puts `handle` in a field of `input`.
void put(Buffer& input, const Sample::Field& field, std::uint64_t handle);

} // namespace ndcm::tests
