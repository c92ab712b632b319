add_subdirectory(win32)
add_subdirectory(nd)
