# Sets ndcm_header_version from cep/version.hpp, and configures again when that file changes.
block(PROPAGATE ndcm_header_version)
    set(header ${CMAKE_CURRENT_SOURCE_DIR}/cep/version.hpp)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(STRINGS ${header} definition REGEX "^#define NDCM_VERSION_STRING ")
    string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" ndcm_header_version "${definition}")
endblock()
