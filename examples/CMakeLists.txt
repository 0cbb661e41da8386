# The C host with CMake: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(bornwald_examples C)
find_package(bornwald REQUIRED)
add_executable(minimal minimal.c)
target_link_libraries(minimal PRIVATE bornwald::bornwald)
