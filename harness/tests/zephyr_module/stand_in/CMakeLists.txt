if(BOARD STREQUAL "m3")
  set(core -mcpu=cortex-m3)
  set(memory FLASH_AT=0 RAM_AT=0x20000000)
  set(machine lm3s6965evb)
else()
  set(core -mcpu=cortex-m33 -mfloat-abi=soft)
  set(memory FLASH_AT=0x10000000 RAM_AT=0x38000000)
  set(machine mps2-an505)
  set_property(GLOBAL PROPERTY BOARD_RUNNER_ARGS_pyocd --target=an505)
endif()
find_program(QEMU qemu-system-arm)
set(QEMU_FLAGS_arm -machine ${machine} -nographic)

# The module includes these, and all that they declare is in kernel.h.
foreach(name drivers/uart logging/log_ctrl shell/shell_uart sys/printk sys/reboot sys/ring_buffer
             sys/sys_heap)
  file(CONFIGURE OUTPUT include/zephyr/${name}.h CONTENT "#include <zephyr/kernel.h>\n")
endforeach()
target_include_directories(zephyr_interface INTERFACE include ${CMAKE_CURRENT_BINARY_DIR}/include)
target_compile_options(zephyr_interface INTERFACE
  ${core} -mthumb -Os -g -std=c99 -Wall -Wextra -ffunction-sections -fdata-sections
  -imacros ${autoconf})

add_subdirectory(${EXTRA_ZEPHYR_MODULES} ${CMAKE_BINARY_DIR}/modules/npucheck)

get_property(ZEPHYR_LIBS_PROPERTY GLOBAL PROPERTY ZEPHYR_LIBS)
list(TRANSFORM memory PREPEND -Wl,--defsym=)
add_executable(zephyr.elf boot.c clock.c fault.c fatal.c threads.c devices.c)
target_compile_options(zephyr.elf PRIVATE -ffile-prefix-map=${ZEPHYR_BASE}=/zephyr/kernel)
target_link_libraries(zephyr.elf
  ${core} -mthumb -nostartfiles --specs=nano.specs --specs=nosys.specs -Wl,--gc-sections ${memory}
  -T${ZEPHYR_BASE}/memory.ld -Wl,--whole-archive ${ZEPHYR_LIBS_PROPERTY} -Wl,--no-whole-archive)
