# An application that knows nothing of npucheck. It builds under Zephyr, and under the stand-in.
cmake_minimum_required(VERSION 3.20)
find_package(Zephyr REQUIRED HINTS $ENV{ZEPHYR_BASE})
project(application C)

target_sources(app PRIVATE src/main.c src/hal.c)
target_include_directories(app PRIVATE src)
# The HAL's binding has a name of its own like this.
target_compile_definitions(app PRIVATE INVOKE=1)

# No Zephyr library, and nothing in the application calls it.
add_library(kernels STATIC src/kernels.c)
set_source_files_properties(src/kernels.c PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(kernels PRIVATE zephyr_interface)
add_dependencies(kernels zephyr_generated_headers)
target_link_libraries(app PRIVATE kernels)
