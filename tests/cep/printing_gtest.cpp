// GoogleTest finds the operators that describe_test.cpp tries with Catch2, in each namespace.
#include <cep/testing/gtest.hpp>

namespace {

using namespace ndcm;
using testing::PrintToString;

TEST(Printing, ShowsValuesAndNotBytes)
{
    EXPECT_EQ(PrintToString(cep::Qpn{0x12}), "0x000012");
    EXPECT_EQ(PrintToString(cep::Address{cep::IpAddress::v4(192, 0, 2, 1), 7}), "192.0.2.1:7");
    EXPECT_EQ(PrintToString(std::vector{cep::Notice::reply}), "{ reply }");
    EXPECT_EQ(PrintToString(std::optional{cep::Mtu::b512}), "(512)");
    EXPECT_EQ(PrintToString(cep::QpMoved{}), "QpMoved");
    EXPECT_EQ(PrintToString(cep::wire::Rtu{}), "RTU");
    EXPECT_EQ(PrintToString(cep::transport::Kind::send), "send");
    EXPECT_EQ(PrintToString(cep::framing::Protocol::roce_v1), "RoCE v1");
    EXPECT_EQ(PrintToString(cep::side_channel::Port{.lid = 3}), "Port {gid ::, lid 3}");
    EXPECT_EQ(PrintToString(cep::testing::Fate{}), "Fate {copies 1, delay 0 ns}");
    EXPECT_NE(PrintToString(cep::Event{cep::Told{}}).find("Told {"), std::string::npos);
}

TEST(Printing, ShowsTheLadderOnlyIfSomethingWentWrong)
{
    const auto output_of = [](bool throws) {
        testing::internal::CaptureStdout();
        try {
            cep::testing::GTestPair net;
            net.client().open(7471).connect();
            if (throws) throw std::runtime_error{"in the test"};
        } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch)
        }
        return testing::internal::GetCapturedStdout();
    };
    EXPECT_EQ(output_of(false), "");
    EXPECT_NE(output_of(true).find("-- REQ"), std::string::npos);
}

} // namespace
