// rdmacm/ is cm/ and verbs/ on librdmacm and libibverbs. quirks.cpp has how the drivers differ.
//
// Threading: the Provider, its ids and a Context's events need the context lock. A Device belongs
// to the process, and any thread may read its asynchronous events: they are left with the queue or
// the Contexts that they concern. os/mutex.hpp has the order of the locks.
#pragma once

#include <ndi/cm/provider.hpp>

namespace ndcm::ndi::rdmacm {

/// As in cm::FabricEntry.
std::unique_ptr<cm::Provider> start(cm::Runtime& runtime);
bool claims(const Address& local);

/// The names of the devices. Throws if there is none, or if librdmacm cannot be used.
std::vector<std::string> usable_devices();

} // namespace ndcm::ndi::rdmacm
