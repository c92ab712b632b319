// Opening the NetworkDirect device, and sending it control codes.
#pragma once

#include "overlapped.h"

#define GENERIC_READ 0x80000000U
#define GENERIC_WRITE 0x40000000U
#define GENERIC_ALL 0x10000000U
#define FILE_SHARE_READ 0x1
#define FILE_SHARE_WRITE 0x2
#define FILE_SHARE_DELETE 0x4
#define OPEN_EXISTING 3
#define FILE_READ_ATTRIBUTES 0x80
#define FILE_ATTRIBUTE_DIRECTORY 0x10
#define FILE_ATTRIBUTE_NORMAL 0x80
#define FILE_FLAG_BACKUP_SEMANTICS 0x02000000U
#define FILE_FLAG_OVERLAPPED 0x40000000U

#define FILE_DEVICE_NETWORK 0x12
#define FILE_DEVICE_UNKNOWN 0x22
#define METHOD_BUFFERED 0
#define METHOD_IN_DIRECT 1
#define METHOD_OUT_DIRECT 2
#define METHOD_NEITHER 3
#define FILE_ANY_ACCESS 0
#define FILE_READ_ACCESS 1
#define FILE_WRITE_ACCESS 2
#define CTL_CODE(device, function, method, access)                                                 \
    ((ULONG)(device) << 16 | (ULONG)(access) << 14 | (ULONG)(function) << 2 | (ULONG)(method))
#define DEVICE_TYPE_FROM_CTL_CODE(code) ((ULONG)(code) >> 16)
#define METHOD_FROM_CTL_CODE(code) ((ULONG)(code) & 3)

NDCM_BEGIN_C

/// Opens the device by its name, or returns INVALID_HANDLE_VALUE. It opens an ordinary file only
/// with FILE_READ_ATTRIBUTES, for GetFileInformationByHandle; else that is ERROR_NOT_SUPPORTED.
HANDLE CreateFileA(LPCSTR name, DWORD access, DWORD sharing, LPSECURITY_ATTRIBUTES,
                   DWORD disposition, DWORD flags, HANDLE template_file);
HANDLE CreateFileW(LPCWSTR name, DWORD access, DWORD sharing, LPSECURITY_ATTRIBUTES,
                   DWORD disposition, DWORD flags, HANDLE template_file);

/// Sends a control code. FALSE with ERROR_IO_PENDING means that `overlapped` will get the result.
BOOL DeviceIoControl(HANDLE file, DWORD code, LPVOID input, DWORD input_size, LPVOID output,
                     DWORD output_size, LPDWORD returned, LPOVERLAPPED overlapped);

/// Ours: the ndcm_file behind a handle of the device, for ndcm_qp_of() and its kin; else 0.
UINT64 NdcmDeviceFile(HANDLE file);

NDCM_END_C

#define CreateFile NDCM_A_OR_W(CreateFile)
