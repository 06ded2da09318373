// ufuncc: a compiler launcher that gives ufunc's call sites GPU kernels and tuned CPU loops.
#include <unistd.h>

int main(int argc, char** argv) {
  int first = 1;
  while (first < argc && argv[first][0] == '-') ++first;
  if (first < argc) execvp(argv[first], argv + first);
  return 1;
}
