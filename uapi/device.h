/* The device: files, ioctls, and the results of those that pend. docs/ioctl.md is the reference.
 *
 * Any thread may call any function. None may be called from a signal handler. None acts on
 * pthread_cancel(): to stop a thread that waits, cancel its call or close the file. A function that
 * fails has changed nothing.
 *
 * The child of a fork() may open files. Those that it inherits it can close, and free handles of;
 * other calls on them give NDCM_STATUS_INVALID_HANDLE. docs/processes.md has the exception for a
 * daemon. */
#ifndef NDCM_UAPI_DEVICE_H
#define NDCM_UAPI_DEVICE_H

#include "status.h"

/** An open file of the device. Never 0, and never reused. It costs no file descriptor. */
typedef uint64_t ndcm_file; /* NOLINT(modernize-use-using) */

/** As the tag of an ioctl: do not return until the call has ended. */
#define NDCM_BLOCK UINT64_MAX
/** As the tag to wait for or to cancel: any. */
#define NDCM_ANY_TAG UINT64_MAX
/** As a timeout: none. */
#define NDCM_FOREVER (-1)

/** How a call that pended has ended. */
struct ndcm_result {
    ndcm_u64 tag;       /**< As given to ndcm_ioctl(). */
    ndcm_status status; /**< Never NDCM_STATUS_PENDING. */
    uint32_t bytes;     /**< Written to its output. */
};
NDCM_SIZE(ndcm_result, 16);
NDCM_OFFSET(ndcm_result, tag, 0);
NDCM_OFFSET(ndcm_result, status, 8);
NDCM_OFFSET(ndcm_result, bytes, 12);

/** Opens a file. It speaks no ABI until NDCM_ND_PROVIDER_INIT or NDCM_IBAL_BIND names one. */
NDCM_API ndcm_status ndcm_open(ndcm_file* file);

/** Cancels what pends on `file`, and closes it. Its objects are freed, unless another file holds
 * them. Results that no thread is waiting for are dropped. It never waits for a peer. */
NDCM_API ndcm_status ndcm_close(ndcm_file file);

/** Makes the call that `code` names.
 *
 * `in` is copied at once, and may be the same memory as `out`. `bytes`, which may be null, gets
 * the number written to `out`; with NDCM_STATUS_BUFFER_OVERFLOW and no `out`, the number needed.
 *
 * A code that is documented to pend, given a `tag` other than NDCM_BLOCK, is either refused at
 * once or returns NDCM_STATUS_PENDING, even if it has already ended. In that case exactly one
 * ndcm_result follows, and `out` must last until then. Other codes ignore the tag. */
NDCM_API ndcm_status ndcm_ioctl(ndcm_file file, uint32_t code, const void* in, uint32_t in_size,
                                void* out, uint32_t out_size, uint32_t* bytes, uint64_t tag);

/** Collects the oldest result with that `tag`, or with any, waiting up to `timeout_ms` for one.
 *
 * Returns NDCM_STATUS_SUCCESS with `result` filled, NDCM_STATUS_TIMEOUT if there is none yet,
 * NDCM_STATUS_NOT_FOUND if no call has that tag, or NDCM_STATUS_INVALID_HANDLE once the file is
 * closed. The call's own status is in `result`. */
NDCM_API ndcm_status ndcm_wait(ndcm_file file, uint64_t tag, int32_t timeout_ms,
                               struct ndcm_result* result);

/** Ends the pending calls with that `tag`, or all of them, blocked ones too. Their results are
 * there when it returns, oldest first. NDCM_STATUS_NOT_FOUND if there was none. */
NDCM_API ndcm_status ndcm_cancel(ndcm_file file, uint64_t tag);

/** Gives a descriptor for poll or epoll, which is readable while results wait to be collected.
 * It is the file's: do not read or close it, and stop watching it before ndcm_close(). */
NDCM_API ndcm_status ndcm_descriptor(ndcm_file file, int* descriptor);

/** Runs on any thread, under the device's lock, perhaps before ndcm_ioctl() has returned. It must
 * be quick and must not throw or fork. The device refuses ioctls from it. `cause` is what
 * ndcm_last_error() would say, or empty after a success; it lasts for the call. */
/* NOLINTNEXTLINE(modernize-use-using) */
typedef void ndcm_callback(void* context, const struct ndcm_result* result, const char* cause);

/** Hands each result of `file` to `callback`, instead of keeping it for ndcm_wait(). Refused while
 * the file has calls or results. None follows once ndcm_close() has returned. */
NDCM_API ndcm_status ndcm_set_callback(ndcm_file file, ndcm_callback* callback, void* context);

/** Reads an address as people type it: "192.0.2.1:7471", "[::1]:7471", "fe80::1%eth0",
 * "host:7471". With a host name it blocks, and gives the best address. */
NDCM_API ndcm_status ndcm_parse_address(const char* text, struct ndcm_sockaddr* address);

/** Room for the text of any address. */
#define NDCM_ADDRESS_TEXT_SIZE 80

/** Writes what ndcm_parse_address() reads, terminated. NDCM_STATUS_BUFFER_TOO_SMALL if it does not
 * fit. */
NDCM_API ndcm_status ndcm_format_address(const struct ndcm_sockaddr* address, char* text,
                                         uint32_t size);

/** The cause, in one line of printable text, of this thread's latest failure in any function of
 * the ABI, or of the failed result that it collected last. Valid until its next call. */
NDCM_API const char* ndcm_last_error(void);

#endif
