#include "client.hpp"

using namespace ndcm::tests;

/// Sends a message through the C interface.
extern "C" bool plugin_c()
{
    NdClient active;
    NdClient passive;
    establish(active, passive);
    const ndcm_sge inbox = passive.piece(0, 8);
    const ndcm_sge message = active.piece(0, 8);
    ndcm_post_receive(passive.queue_pair, 1, &inbox, 1);
    ndcm_post_send(active.queue_pair, 2, &message, 1, 0);
    return passive.next_completion().bytes == 8;
}
