#pragma once

/// The device's part before a fork(): it pauses its thread and takes its locks, unless this thread
/// has done so already. It is exported for compat alone, some of whose locks come after ours.
extern "C" void ndcm_prepare_fork();

namespace ndcm::ioctl {

/// Registers the pthread_atfork() handlers. A program and its library may each have a copy of the
/// device and share one by interposition, so it works once.
void watch_forks();

} // namespace ndcm::ioctl
