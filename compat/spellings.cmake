# Windows ignores the case of a header's name, so clients spell each in several ways. Those names
# are generated, because a checkout on Windows or macOS could not hold them side by side.

# Writes a forwarding header into the folder for each spelling of each header in include/:
# Windows.h, WINDOWS.H, WINDOWS.h, and the mixed forms below.
function(ndcm_write_spellings folder)
    set(mixed
        BaseTsd CoGuid GuidDef IfDef InitGuid NDDef NDIoctl NDSpi NDStatus NDSupport NdDef NdIoctl NdSPI
        NdSpi NdStatus NdSupport NTStatus NtStatus ObjBase SpecStrings TChar WinBase WinDef WinError
        WinIoCtl WinIoctl WinNT WinNt WinSock2 WS2def WS2ipdef WS2spi WS2tcpip WS2TcpIp Ws2Def
        Ws2IpDef Ws2Spi Ws2TcpIp Ws2Tcpip)
    file(GLOB headers CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include/*.h)
    foreach(header IN LISTS headers)
        cmake_path(GET header STEM name)
        string(TOUPPER ${name} upper)
        string(SUBSTRING ${upper} 0 1 initial)
        string(SUBSTRING ${name} 1 -1 rest)
        list(APPEND spellings ${initial}${rest}.h ${upper}.h ${upper}.H)
    endforeach()
    list(TRANSFORM mixed APPEND .h)

    foreach(spelling IN LISTS spellings mixed)
        string(TOLOWER ${spelling} header)
        file(CONFIGURE OUTPUT ${folder}/${spelling} CONTENT "#include <${header}>\n")
    endforeach()
endfunction()
