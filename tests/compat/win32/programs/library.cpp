// A shared library that links compat, and takes a handle from a program that links it too.
#include <windows.h>

extern "C" __declspec(dllexport) BOOL WINAPI SignalFromLibrary(_In_ HANDLE event)
{
    return SetEvent(event);
}
