// Prints its arguments by wide and narrow calls in turn, to the file that the first one names.
#include <stdio.h>
#include <tchar.h>

int __cdecl _tmain(int argc, TCHAR* argv[])
{
    if (_tfreopen(argv[1], _T("w"), stdout) == nullptr) return 1;
    for (int i = 2; argv[i] != nullptr; ++i) {
        printf("%d:", static_cast<int>(_tcslen(argv[i])));
        _tprintf(_T("%s "), argv[i]);
    }
    argv[0][0] = 0; // The strings are writable.
    _putts(_T("end"));
    _fcloseall();
    return argc;
}
