// Code that the other files' kernels cannot see.
int (*function_from_elsewhere())(int) {
  return [](int x) { return x + 500; };
}
