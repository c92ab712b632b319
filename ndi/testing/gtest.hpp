// GoogleTest, and a Network whose ladder is printed if the test has failed.
#pragma once

#include <ndi/testing/network.hpp>

#include <gtest/gtest.h>

#include <iostream>

namespace ndcm::ndi::testing {

/// A Network for use inside a GoogleTest test, or as a member of its fixture.
class GTestNetwork : public Network {
public:
    /// As Network's.
    GTestNetwork() = default;
    /// @copydoc GTestNetwork()
    explicit GTestNetwork(const Config& config) : Network{config} {}

    /// After an exception, it is the Network that prints.
    ~GTestNetwork()
    {
        if (::testing::Test::HasFailure() && std::uncaught_exceptions() == 0) std::cout << ladder();
    }
};

} // namespace ndcm::ndi::testing
