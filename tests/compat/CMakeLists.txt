add_subdirectory(win32)
