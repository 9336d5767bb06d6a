cmake_minimum_required(VERSION 3.15...3.30)
project(lanms LANGUAGES CXX)

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_native lanms.cpp)
target_compile_features(_native PRIVATE cxx_std_17)
install(TARGETS _native DESTINATION lanms)
