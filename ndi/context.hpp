// Settings that hold for every ndcm object on one execution context.
#pragma once

#include <ndi/async.hpp>
#include <ndi/faults.hpp>
#include <ndi/trace.hpp>

#include <string>

namespace ndcm::ndi {

/// Reports the steps of every connection on `executor`'s context, from the level `least` up. An
/// empty `tracer` stops that. When this returns, the earlier one is running on no other thread.
/// Until this is called, NDCM_TRACE=1 draws the steps on the standard error.
void set_tracer(const Executor& executor, Tracer tracer, TraceLevel least = TraceLevel::debug);

/// Gives the roce fabric on that context these `faults` from now on, in place of any others. Until
/// this is called, NDCM_FAULTS sets them, from the first use of an address. While there are any,
/// opening anything on rdmacm gives Errc::not_supported.
/// @throws Error with Errc::bad_argument for a chance outside 0 to 1, or a time outside 0 to a
/// year.
void set_faults(const Executor& executor, const Faults& faults);

/// Writes the roce fabric's packets on that context to a pcap file at `path`, from now on. What
/// the file held is kept until there is a packet to replace it.
/// They appear as they would between adapters, to port 4791 and with the ICRC to match. While it
/// lasts, opening anything on rdmacm gives Errc::not_supported, as its packets are out of reach.
/// @throws Error if the file cannot be written, or another process is writing a capture to it.
void start_capture(const Executor& executor, const std::string& path);

/// Ends that capture, if any. @throws Error if any of it could not be written.
void stop_capture(const Executor& executor);

/// Has that context reach unregistered memory by on-demand paging, on devices that can page the
/// whole address space, instead of by a copy. This has run only against a model of mlx5. Until this
/// is called, NDCM_ON_DEMAND_PAGING=1 turns it on.
/// @throws Error with Errc::wrong_state if the context has used rdmacm with the other setting.
void set_on_demand_paging(const Executor& executor, bool wanted);

/// Gives that context's connections a thread of their own, so that peers are answered while the
/// application is busy or does not run the context. Handlers still run on their executors.
void start_progress_thread(const Executor& executor);

} // namespace ndcm::ndi
