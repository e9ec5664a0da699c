# Runs describe.py once the application's libraries are built, and before the agent is.

# The libraries and object files that the arguments name, and those that they link in their turn.
function(npucheck_linked_files result)
  set(waiting ${ARGN})
  set(seen npucheck)
  set(files)
  while(waiting)
    list(POP_FRONT waiting item)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
    if(item IN_LIST seen)
      continue()
    endif()
    list(APPEND seen "${item}")
    if(TARGET "${item}")
      get_property(type TARGET ${item} PROPERTY TYPE)
      if(type MATCHES "^(STATIC|UNKNOWN)_LIBRARY$")
        list(APPEND files $<TARGET_FILE:${item}>)
      endif()
      get_property(further TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND waiting ${further})
    elseif(IS_ABSOLUTE "${item}" AND item MATCHES "\\.(a|o|obj)$")
      list(APPEND files "${item}")
    endif()
  endwhile()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

function(npucheck_describe_build)
  set(module ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(generated ${CMAKE_BINARY_DIR}/npucheck)

  get_directory_property(libraries DIRECTORY ${ZEPHYR_BASE} DEFINITION ZEPHYR_LIBS_PROPERTY)
  npucheck_linked_files(files app ${libraries})

  get_directory_property(qemu DIRECTORY ${ZEPHYR_BASE} DEFINITION QEMU)
  get_directory_property(machine DIRECTORY ${ZEPHYR_BASE} DEFINITION QEMU_FLAGS_${ARCH})
  get_directory_property(processor DIRECTORY ${ZEPHYR_BASE} DEFINITION QEMU_binary_suffix)
  get_property(pyocd GLOBAL PROPERTY BOARD_RUNNER_ARGS_pyocd)
  dt_chosen(uart PROPERTY npucheck,uart)
  if(NOT uart)
    dt_chosen(uart PROPERTY zephyr,console)
  endif()
  if(uart)
    dt_prop(baud PATH ${uart} PROPERTY current-speed)
  endif()

  # Until Zephyr 4.4, the qualifiers start with a slash of their own.
  string(REGEX REPLACE "/+" "/" board "${BOARD}/${BOARD_QUALIFIERS}")
  string(REGEX REPLACE "/$" "" board "${board}")

  # A line for each value, so that no shell has to carry them.
  file(GENERATE OUTPUT ${generated}/settings.txt CONTENT "\
board=${board}
zephyr=${KERNEL_VERSION_STRING}
elf=${CONFIG_KERNEL_BIN_NAME}.elf
compiler=${CMAKE_C_COMPILER}
nm=${CMAKE_NM}
kconfig=${DOTCONFIG}
libraries=${files}
qemu=${qemu}
processor=${processor}
machine=${machine}
pyocd=${pyocd}
baud=${baud}
semihosting=${CONFIG_NPUCHECK_SEMIHOSTING}
setup=${CONFIG_NPUCHECK_SETUP}
reset=${CONFIG_NPUCHECK_RESET}
")

  get_property(sources TARGET npucheck PROPERTY SOURCES)
  add_custom_command(
    OUTPUT ${generated}/build.json
    BYPRODUCTS ${generated}/npucheck_build.h
    COMMAND ${PYTHON_EXECUTABLE} ${module}/describe.py ${generated}
    DEPENDS ${files} ${sources} ${DOTCONFIG} ${generated}/settings.txt
      ${module}/describe.py ${module}/apis.json ${module}/npucheck_build.h.in
    COMMENT "Looking for the functions that npucheck can test"
    VERBATIM)
  add_custom_target(npucheck_description DEPENDS ${generated}/build.json)
  add_dependencies(npucheck npucheck_description)
endfunction()
