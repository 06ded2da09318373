# tests/bench/run builds the peers itself, with their own compilers and flags. Here they are only checked.
foreach(name IN ITEMS gpu objects cpu)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_compile_options(bench_${name} PRIVATE -O2)
  ufunc_compile(bench_${name})
endforeach()
foreach(name IN ITEMS plain_loops ispc_peer)
  add_library(bench_${name} OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
endforeach()
