// GoogleTest, and a Pair and a Network whose ladder is printed if the test has failed.
#pragma once

#include <cep/testing/pair.hpp>

#include <gtest/gtest.h>

#include <iostream>

namespace ndcm::cep::testing {

/// A Pair or a Network for use inside a GoogleTest test, or as a member of its fixture.
template <class Net>
class WithGTest : public Net {
public:
    /// As `Net`'s.
    explicit WithGTest(const typename Net::Config& config = {}) : Net{config} {}

    ~WithGTest() override
    {
        if (::testing::Test::HasFailure() || std::uncaught_exceptions() != 0)
            std::cout << this->ladder();
    }
};

/// Two machines.
class GTestPair : public WithGTest<Pair> {
public:
    using WithGTest::WithGTest;
};

/// Any number.
class GTestNetwork : public WithGTest<Network> {
public:
    using WithGTest::WithGTest;
};

} // namespace ndcm::cep::testing
