// Microsoft's formats, and the checked string functions.
#include "catch.hpp"

#include <tchar.h>

using namespace std::string_literals;

namespace {

template <class Char, class... Arguments>
std::basic_string<Char> printed(const Char* format, Arguments... arguments)
{
    Char text[100];
    int length = 0;
    if constexpr (std::is_same_v<Char, char>)
        length = std::snprintf(text, 100, format, arguments...);
    else
        length = swprintf(text, 100, format, arguments...);
    REQUIRE(length >= 0);
    return {text, static_cast<std::size_t>(length)};
}

} // namespace

TEST_CASE("integers take Microsoft's sizes")
{
    const long long big = -(1LL << 40);
    CHECK(printed("%I64d %Id %lld", big, big, big) ==
          "-1099511627776 -1099511627776 -1099511627776");
    CHECK(printed("%9Id|%-4Iu|%I32x|%zu", SIZE_T{42}, SIZE_T{7}, -1, SIZE_MAX) ==
          "       42|7   |ffffffff|18446744073709551615");
    CHECK(printed("%ld %lu %08lX", LONG{-1}, ULONG{MAXULONG}, -2) == "-1 4294967295 FFFFFFFE");
    CHECK(printed("%ld %lu", -5L, 5UL) == "-5 5");
    CHECK(printed("%hd %hhu %#o", 0x1FFFF, 0x1FF, 8) == "-1 255 010");
    CHECK(printed("%3ul", 5U) == "  5l");
    CHECK(printed("%" PRIu64 " %" PRIxPTR, UINT64{1} << 40, ULONG_PTR{1} << 40) ==
          "1099511627776 10000000000");
    CHECK(std::to_string(1L << 40) == "1099511627776");
}

TEST_CASE("widths, precisions, floats and pointers are as in C on Windows")
{
    CHECK(printed("%*d|%*d|%.*f|%+.3d", 3, 1, -3, 2, 1, 2.25, 7) == "  1|2  |2.2|+007");
    CHECK(printed(L"%7.2lf %Lg %e 100%%", 3.14159, 0.5L, 1.0) == L"   3.14 0.5 1.000000e+00 100%");
    CHECK(printed("%p", nullptr) == "0000000000000000");
}

TEST_CASE("%s has the width of its function, and %S the other")
{
    CHECK(printed("%s %S %ls %ws %hS %c%C", "a", L"\u00e9", L"c", L"d", "e", 'f', L'g') ==
          "a \xc3\xa9 c d e fg");
    CHECK(printed(L"%s %S %hs %ls %c%C", L"ab", "\xc3\xa9", "c", L"d", L'\u20ac', 'f') ==
          L"ab \u00e9 c d \u20acf");
    const wchar_t unterminated[] = {L'x', L'y'};
    CHECK(printed(L"%4.2s|%-3s|%s", unterminated, L"z", nullptr) == L"  xy|z  |(null)");
    CHECK(printed("%S", L"\xD800") == "\xef\xbf\xbd");
}

TEST_CASE("a bad format, or %n, prints nothing")
{
    char text[8] = "old";
    int count = 0;
    CHECK(sprintf_s(text, GENERATE("a%n", "a%", "a%q"), &count) == -1);
    CHECK(errno == EINVAL);
    CHECK(text == ""s);
}

TEST_CASE("each printf has its own rule for a short buffer")
{
    char text[4];
    CHECK(snprintf(text, 4, "%d", 12345) == 5);
    CHECK(text == "123"s);
    CHECK(sprintf(text, "%d", 987) == 3);
    CHECK(sprintf_s(text, "%d", 123) == 3);
    CHECK(sprintf_s(text, "%d", 1234) == -1);
    CHECK(errno == ERANGE);
    CHECK(text == ""s);

    CHECK(_snprintf_s(text, _TRUNCATE, "%d", 12345) == -1);
    CHECK(text == "123"s);
    CHECK(_snprintf_s(text, sizeof text, 2, "%d", 987) == -1);
    CHECK(text == "98"s);
    CHECK(_snprintf_s(text, 4, "%d", 1234) == -1);
    CHECK(text == ""s);

    CHECK(_snprintf(text, 4, "%d", 1234) == 4);
    CHECK(std::string(text, 4) == "1234");
    CHECK(_snprintf(text, 4, "%d", 12345) == -1);
    CHECK(_snprintf(nullptr, 0, "%d", 12345) == 5);

    wchar_t wide[4];
    CHECK(_stprintf_s(wide, _T("%s"), _T("abc")) == 3);
    CHECK(swprintf(wide, 4, L"%d", 1234) == -1);
    CHECK(_sntprintf_s(wide, _TRUNCATE, _T("%d"), 98765) == -1);
    CHECK(wide == L"987"s);
}

TEST_CASE("a checked copy fits, is cut on request, or leaves the target empty")
{
    char text[4];
    CHECK(strcpy_s(text, "abc") == 0);
    CHECK(strcpy_s(text, "abcd") == ERANGE);
    CHECK(text == ""s);
    CHECK(strncpy_s(text, "abcd", 2) == 0);
    CHECK(strcat_s(text, "x") == 0);
    CHECK(text == "abx"s);
    CHECK(strcat_s(text, "y") == ERANGE);
    CHECK(strncpy_s(text, "abcd", _TRUNCATE) == STRUNCATE);
    CHECK(text == "abc"s);
    CHECK(strcpy_s(text, nullptr) == EINVAL);
    CHECK(strcpy_s(nullptr, 4, "a") == EINVAL);

    CHECK(memcpy_s(text, 4, "wxyz", 4) == 0);
    CHECK(strnlen_s(text, 4) == 4);
    CHECK(strcat_s(text, "") == EINVAL);
    CHECK(memcpy_s(text, 4, "12345", 5) == ERANGE);
    CHECK(text[3] == 0);

    wchar_t wide[4];
    CHECK(wcscpy_s(wide, L"a") == 0);
    CHECK(wcsncat_s(wide, L"bcd", _TRUNCATE) == STRUNCATE);
    CHECK(_tcsicmp(wide, L"ABC") == 0);
}

TEST_CASE("text converts between UTF-8 and wide, and to numbers")
{
    size_t length = 0;
    wchar_t wide[3];
    CHECK(mbstowcs_s(&length, nullptr, 0, "h\xc3\xa9y", 0) == 0);
    CHECK(length == 4);
    CHECK(mbstowcs_s(&length, wide, "h\xc3\xa9y", 3) == ERANGE);
    CHECK(mbstowcs_s(&length, wide, "h\xc3\xa9y", _TRUNCATE) == STRUNCATE);
    CHECK(wide == L"h\u00e9"s);
    const char unterminated[] = {'o', 'k'};
    wchar_t two[3];
    CHECK(mbstowcs_s(&length, two, unterminated, 2) == 0);
    CHECK(two == L"ok"s);

    char text[4];
    CHECK(wcstombs_s(&length, text, wide, _TRUNCATE) == 0);
    CHECK(length == 4);
    CHECK(text == "h\xc3\xa9"s);

    CHECK(_ttol(L" -12x") == -12);
    CHECK(_ttoi(L"99999999999") == INT_MAX);
    CHECK(_ttoi64(L"99999999999") == 99'999'999'999);
}

TEST_CASE("a file opens by a wide name, or gives the reason")
{
    FILE* file = stdin;
    CHECK(_tfopen_s(&file, _T("/dev/null/none"), _T("r")) == ENOTDIR);
    CHECK(file == nullptr);
    file = _wfopen(L"/dev/null", L"w");
    REQUIRE(file != nullptr);
    CHECK(fwprintf(file, L"%s", L"h\u00e9") == 2);
    CHECK(fprintf(file, "%s", "abc") == 3);
    fclose(file);
}

TEST_CASE("the Win32 conversions count characters, and refuse a short buffer")
{
    const char* const text = "h\xc3\xa9\xf0\x9f\x98\x80";
    std::array<wchar_t, 4> wide{};
    CHECK(MultiByteToWideChar(CP_UTF8, 0, text, -1, nullptr, 0) == 4);
    CHECK(MultiByteToWideChar(CP_ACP, 0, text, 3, nullptr, 0) == 2);
    CHECK(error_from(MultiByteToWideChar(CP_UTF8, 0, text, -1, wide.data(), 3)) ==
          ERROR_INSUFFICIENT_BUFFER);
    CHECK(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide.data(), 4) == 4);
    CHECK(std::wstring_view{wide.data()} == L"h\xe9\x1f600");

    std::array<char, 8> back{};
    CHECK(WideCharToMultiByte(CP_UTF8, 0, wide.data(), -1, back.data(), 8, nullptr, nullptr) == 8);
    CHECK(std::string_view{back.data()} == text);

    CHECK(error_from(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, 2, nullptr, 0)) ==
          ERROR_NO_UNICODE_TRANSLATION);
    CHECK(error_from(MultiByteToWideChar(1252, 0, text, -1, nullptr, 0)) ==
          ERROR_INVALID_PARAMETER);
    CHECK(error_from(MultiByteToWideChar(CP_UTF8, 0, text, 0, nullptr, 0)) ==
          ERROR_INVALID_PARAMETER);
}

TEST_CASE("a status has one message, also as a Win32 error and in either HRESULT")
{
    const auto message_for = [](auto number, DWORD flags = 0) {
        std::array<char, 100> text{};
        const DWORD length =
            FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | flags, nullptr, static_cast<DWORD>(number),
                           0, text.data(), 100, nullptr);
        return std::string{text.data(), length};
    };
    CHECK(message_for(STATUS_CANCELLED, FORMAT_MESSAGE_MAX_WIDTH_MASK) ==
          "The request was cancelled.");
    for (const HRESULT same :
         {STATUS_CANCELLED, STATUS_CANCELLED | FACILITY_NT_BIT, HRESULT{ERROR_OPERATION_ABORTED},
          HRESULT_FROM_WIN32(ERROR_OPERATION_ABORTED)})
        CHECK(message_for(same) == "The request was cancelled.\r\n");
    CHECK(message_for(E_OUTOFMEMORY) == message_for(STATUS_NO_MEMORY));
    CHECK(message_for(STATUS_INVALID_PARAMETER_10) == "Parameter 10 is not valid.\r\n");
    CHECK(error_from(message_for(0xC0DEC0DE).size()) == ERROR_MR_MID_NOT_FOUND);

    wchar_t* block = nullptr;
    constexpr DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_ALLOCATE_BUFFER;
    REQUIRE(FormatMessageW(flags, nullptr, 0, 0, reinterpret_cast<LPWSTR>(&block), 0, nullptr) ==
            26);
    CHECK(std::wstring_view{block} == L"The operation succeeded.\r\n");
    CHECK(error_from(FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM, nullptr, 0, 0, block, 26,
                                    nullptr)) == ERROR_INSUFFICIENT_BUFFER);
    CHECK(LocalFree(block) == nullptr);
}
