// The same objects, used from C.
#include "catch.hpp"
#include "in_c.h"
#include "side.hpp"

namespace ndcm::tests {
namespace {

TEST_CASE("C connects the objects that C++ made, moves data through them, and disconnects",
          "[iwarp]")
{
    Side a;
    Side b;
    b.listen();
    must(c_connect(a.connector.get(), a.qp.get(), b.listener.get(), b.connector.get(), b.qp.get()));
    strcpy_s(a.memory.data(), 8, "from C");
    must(c_write_and_read(a.qp.get(), a.cq.get(), a.piece(0, 8), a.piece(8, 8), b.remote(),
                          b.region->GetRemoteToken()));
    CHECK(std::string_view{&a.memory[8]} == "from C");
    CHECK(c_count_references(a.qp.get()) == 1);

    must(b.qp->Receive(nullptr, nullptr, 0));
    must(c_leave(a.connector.get(), b.connector.get()));
    ND2_RESULT none;
    CHECK(b.cq->GetResults(&none, 1) == 0);
    must(b.qp->Flush());
    CHECK(Hr{b.next_result().Status} == ND_CANCELED);
}

TEST_CASE_METHOD(Started, "C reaches the methods of version 1, inherited ones too")
{
    const Address local = test_address();
    CHECK(Hr{c_cancel_in_v1(local.get(), local.size)} == ND_CANCELED);
}

TEST_CASE("the macros that stand for templates in C give the same results")
{
    CHECK(c_check_helpers() == 0);
}

} // namespace
} // namespace ndcm::tests
