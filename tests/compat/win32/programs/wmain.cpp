// The other ways to declare wmain. Each returns a number that shows what it was given.
#include <cwchar>

#if defined(FORM_C)
extern "C" int wmain(int, wchar_t** argv)
{
    return static_cast<int>(std::wcslen(argv[1]));
}
#elif defined(FORM_CONST)
int wmain(int, const wchar_t* argv[])
{
    return static_cast<int>(std::wcslen(argv[1]));
}
#elif defined(FORM_ENVIRONMENT)
int wmain(int argc, wchar_t*[], wchar_t* envp[])
{
    for (; *envp != nullptr; ++envp)
        if (std::wcscmp(*envp, L"GREETING=h\u00e9") == 0) return argc;
    return 0;
}
#elif defined(FORM_EMPTY)
int wmain()
{
    return 7;
}
#endif
