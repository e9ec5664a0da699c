if(NOT CONFIG_NPUCHECK)
  return()
endif()
if(CONFIG_LTO OR NOT CONFIG_MULTITHREADING)
  message(FATAL_ERROR "npucheck needs CONFIG_LTO=n and CONFIG_MULTITHREADING=y")
endif()

set(module ${CMAKE_CURRENT_LIST_DIR})
set(generated ${CMAKE_BINARY_DIR}/npucheck)
include(${module}/headers.cmake)

zephyr_library_named(npucheck)
file(GLOB sources CONFIGURE_DEPENDS ${module}/agent/*.c ${module}/bindings/*.c ${module}/port/*.c
  ${module}/adapters/*.c ${module}/adapters/*.cc)
target_sources(npucheck PRIVATE ${sources})
# The bindings see the headers that the application sees, and ours only where it has none.
target_include_directories(npucheck PRIVATE
  ${generated} ${module}/agent $<TARGET_PROPERTY:app,INCLUDE_DIRECTORIES> ${configured_headers})
target_compile_definitions(npucheck PRIVATE $<TARGET_PROPERTY:app,COMPILE_DEFINITIONS>)
target_compile_options(npucheck PRIVATE $<$<COMPILE_LANGUAGE:C>:-std=gnu11>
  -Wno-error -idirafter${module}/include -ffile-prefix-map=${module}=npucheck-firmware)

# The linker sends these to the port first, so the application keeps its own main() and its own
# fatal-error hook.
set(wrapped main malloc z_fatal_error assert_post_action ${wrapped_by_adapters})
if(CONFIG_ARMV7_M_ARMV8_M_MAINLINE)
  list(APPEND wrapped z_arm_fault)
endif()
if(CONFIG_SYS_HEAP_RUNTIME_STATS)
  list(APPEND wrapped sys_heap_init)
endif()
if(CONFIG_NPUCHECK_EXACT_TIMER)
  list(APPEND wrapped sys_clock_isr)
endif()
list(TRANSFORM wrapped PREPEND -Wl,--wrap=)
zephyr_link_libraries(${wrapped})

include(${module}/describe.cmake)
# Only at the end of the application's CMakeLists.txt are all of its libraries known.
cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL npucheck_describe_build)
