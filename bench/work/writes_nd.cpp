// Writes through NetworkDirect, on the null device.
#include "work.hpp"

#include "../nd_side.hpp"

namespace ndcm::bench {

void write_by_nd(std::size_t count)
{
    setenv("NDCM_FABRIC", "rdmacm", 1);
    static NdSide side;
    side.connect(htons(7471));
    warm_and_count([count, &qp = side.qp(), &cq = side.cq(), source = side.piece(0)] {
        ND2_RESULT done{};
        for (std::size_t left = count; left != 0; --left) {
            expect(qp.Write(&done, &source, 1, 0x1000, 7, 0) == ND_SUCCESS);
            expect(cq.GetResults(&done, 1) == 1 && done.Status == ND_SUCCESS &&
                   done.RequestContext == &done);
        }
    });
}

} // namespace ndcm::bench
