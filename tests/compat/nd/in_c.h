/* Calls that are compiled as C, on objects that the tests made in C++. */
#pragma once

#include <ndsupport.h>

NDCM_BEGIN_C

/* Each returns the first status that is no success. */

/* Connects two unbound connectors through a listener that listens. */
HRESULT c_connect(IND2Connector* active, IND2QueuePair* active_qp, IND2Listener* listener,
                  IND2Connector* passive, IND2QueuePair* passive_qp);
/* Writes `source` to the peer, reads it back into `sink`, and waits for both. */
HRESULT c_write_and_read(IND2QueuePair* qp, IND2CompletionQueue* cq, ND2_SGE source, ND2_SGE sink,
                         UINT64 remote, UINT32 token);
/* Disconnects `leaver`, and waits until `watcher` has been told. */
HRESULT c_leave(IND2Connector* leaver, IND2Connector* watcher);
/* Waits on a queue of version 1, cancels that, and returns how the wait ended. */
HRESULT c_cancel_in_v1(const struct sockaddr* local, SIZE_T size);
/* Takes a reference by QueryInterface and by AddRef, releases both, and returns the count then. */
ULONG c_count_references(IUnknown* object);
/* Returns the line of the first macro or inline function that gives a wrong result in C, or 0. */
int c_check_helpers(void);

NDCM_END_C
