name: npucheck
build:
  cmake: .
  kconfig: Kconfig
