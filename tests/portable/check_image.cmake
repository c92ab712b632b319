# usage: cmake -DIMAGE=FILE -P check_image.cmake. Fails if the image has a heap or exceptions.
execute_process(COMMAND arm-none-eabi-nm --demangle ${IMAGE} OUTPUT_VARIABLE symbols
    COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES " ndcm_cep_receive\n")
    message(FATAL_ERROR "The image has no symbols to check.")
endif()
string(REGEX MATCHALL "malloc|_free_r| free\n|sbrk| operator new|__cxa_|_Unwind_" found "${symbols}")
if(found)
    message(FATAL_ERROR "The image links ${found}")
endif()
