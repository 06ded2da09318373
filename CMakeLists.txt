cmake_minimum_required(VERSION 3.25)
project(ufunc VERSION 0.1.0 LANGUAGES C CXX)

find_package(Threads REQUIRED)
add_library(ufunc_headers INTERFACE)
add_library(ufunc::headers ALIAS ufunc_headers)
target_include_directories(ufunc_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(ufunc_headers INTERFACE cxx_std_20)
target_link_libraries(ufunc_headers INTERFACE Threads::Threads)
