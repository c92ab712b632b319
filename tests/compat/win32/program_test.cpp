// Whole programs, from programs/, and what the headers alone promise.
#include "catch.hpp"

#include <ndioctl.h>
#include <ndsupport.h>

#include <sys/wait.h>

namespace {

struct Outcome {
    int status;
    std::string output;
};

Outcome run(const std::string& command)
{
    FILE* pipe =
        popen(("GREETING=h\xc3\xa9 LC_ALL=C '" PROGRAMS "'/" + command + " 2>&1").c_str(), "r");
    REQUIRE(pipe != nullptr);
    std::string output;
    for (int byte = fgetc(pipe); byte != EOF; byte = fgetc(pipe)) output += static_cast<char>(byte);
    const int status = pclose(pipe);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

} // namespace

TEST_CASE("_tmain gets wide arguments in any locale, and wide and narrow output mix")
{
    const auto [status, output] = run("win32_tmain /dev/stdout h\xc3\xa9 '' a\xff");
    CHECK(output == "2:h\xc3\xa9 0: 2:a\xff end\n");
    CHECK(status == 5);
}

TEST_CASE("with _MBCS, the same source is a narrow program")
{
    CHECK(run("win32_tmain_narrow /dev/stdout h\xc3\xa9").output == "3:h\xc3\xa9 end\n");
}

TEST_CASE("wmain may be declared in each of its forms")
{
    CHECK(run("win32_wmain_c abc").status == 3);
    CHECK(run("win32_wmain_const abcd").status == 4);
    CHECK(run("win32_wmain_environment a").status == 2);
    CHECK(run("win32_wmain_empty").status == 7);

    const auto [status, output] = run("win32_wmain_missing");
    CHECK(status == 1);
    CHECK_THAT(output, mentions("neither main nor wmain"));
}

TEST_CASE("an untidy client shares handles with its library, and exits with threads running")
{
    const auto [status, output] = run("win32_untidy");
    CHECK(output == "10.1.2.3 3 4\ndone\n");
    CHECK(status == 0);
}

TEST_CASE("a program that never calls NdStartup is started at its first call")
{
    const auto [status, output] = run("win32_no_startup");
    CHECK(output == "00000000\n");
    CHECK(status == 0);
}

TEST_CASE("types have Windows' widths and signs")
{
    STATIC_REQUIRE(std::is_same_v<ULONG, DWORD>);
    STATIC_REQUIRE(std::is_same_v<ULONG, std::uint32_t>);
    STATIC_REQUIRE(std::is_same_v<HRESULT, std::int32_t>);
    STATIC_REQUIRE(std::is_same_v<LONGLONG, long long>);
    STATIC_REQUIRE(std::is_same_v<decltype(ND_CANCELED), HRESULT>);
    STATIC_REQUIRE(offsetof(OVERLAPPED, Pointer) == 16);
    STATIC_REQUIRE(offsetof(OVERLAPPED, hEvent) == 24);
    STATIC_REQUIRE(offsetof(ND2_RESULT, RequestType) == 24);
    STATIC_REQUIRE(offsetof(ND_CONNECT, DestinationHwAddress) == 68);
    STATIC_REQUIRE(!std::has_virtual_destructor_v<IND2Adapter>);
}

TEST_CASE("statuses, control codes and interface ids have Microsoft's numbers")
{
    CHECK(static_cast<ULONG>(ND_CANCELED) == 0xC0000120);
    CHECK(static_cast<ULONG>(ND_REMOTE_ERROR) == 0xC000013D);
    CHECK(static_cast<ULONG>(ND_INVALID_PARAMETER_10) == 0xC00000F8);
    CHECK(SUCCEEDED(ND_TIMEOUT));
    CHECK(FAILED(ND_BUFFER_OVERFLOW));
    CHECK(static_cast<ULONG>(HRESULT_FROM_WIN32(ERROR_INVALID_HANDLE)) == 0x80070006);
    CHECK(HRESULT_FROM_WIN32(ERROR_SUCCESS) == S_OK);

    CHECK(IOCTL_ND_PROVIDER_INIT == 0x120000);
    CHECK(IOCTL_ND_CONNECTOR_DISCONNECT == 0x120734);
    CHECK(IOCTL_NDV_PARTITION_BIND_LUID == 0x120A14);
    CHECK(ND_RESOURCE_FROM_CTL_CODE(IOCTL_ND_QP_FLUSH) == NdQp);
    CHECK(ND_OPERATION_FROM_CTRL_CODE(IOCTL_ND_QP_FLUSH) == 3);
    CHECK(std::wstring{ND_WIN32_DEVICE_NAME} == LR"(\\.\NetworkDirect)");

    const GUID adapter{
        0xD89C798C, 0x4823, 0x4D69, {0x84, 0x6C, 0xDF, 0xDC, 0xCF, 0xF9, 0xE5, 0xF3}};
    CHECK(IsEqualIID(IID_IND2Adapter, adapter));
    CHECK(IID_IND2Adapter != IID_INDAdapter);
}

TEST_CASE("the small macros do what Windows' do")
{
    struct Outer {
        int first;
        OVERLAPPED inner;
    } outer{};
    CHECK(CONTAINING_RECORD(&outer.inner, Outer, inner) == &outer);
    CHECK(MAKEWORD(1, 2) == 0x201);
    CHECK(MAKELONG(1, 2) == 0x20001);
    CHECK(min(SIZE_T{1} << 40, ULONG{5}) == 5);
    CHECK(max(SIZE_T{1} << 40, 5) == SIZE_T{1} << 40);

    struct __declspec(align(64)) Aligned {};
    STATIC_REQUIRE(alignof(Aligned) == 64);
}
