cmake_minimum_required(VERSION 3.16)
project(growth CXX Fortran)
find_package(fdnnuq 0.1 REQUIRED COMPONENTS fortran)

add_executable(growth_cpp growth.cpp)
target_compile_features(growth_cpp PRIVATE cxx_std_17)
target_link_libraries(growth_cpp PRIVATE fdnnuq::fdnnuq)

add_executable(growth_fortran growth.f90)
target_link_libraries(growth_fortran PRIVATE fdnnuq::fortran)
