# What the layers above cep need. scripts/demo installs these on Debian.

find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RDMA REQUIRED IMPORTED_TARGET librdmacm libibverbs)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
