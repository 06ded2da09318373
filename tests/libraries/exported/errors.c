#include "series.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static error_handler* current_handler;

void set_error_handler(error_handler* handler) { current_handler = handler; }

static void do_nothing(const char* reason, int code) { (void)reason, (void)code; }
void ignore_errors(void) { current_handler = do_nothing; }

void report_error(const char* reason, int code) {
  if (current_handler != NULL) {
    current_handler(reason, code);
    return;
  }
  fprintf(stderr, "error %d: %s\n", code, reason);
  abort();
}

int next_ticket(void) {
  static int tickets;
  return tickets++;
}

static int offset = 2000;
static int moved(int n) { return 2 * n + offset; }
int offset_in_errors(int n) {
  if (n < 0) offset = -n;
  return moved(n);
}

int per_thread_value(int n) {
  static _Thread_local int last;
  if (n % 32 != 0) return n;
  last = n;
  return last + 1;
}

struct second_pair {
  double re, im;
};

void scale_as_pair(void* pairs, int which) { ((struct second_pair*)pairs)[which].re *= 2; }

int through_shared_buffer(int n) {
  static char text[16];
  if (n % 4 != 0) return n;
  snprintf(text, sizeof text, "%d", n);
  return atoi(text);
}

int is_verbose;

static void log_if_verbose(const char* format, ...) {
  if (!is_verbose) return;
  va_list values;
  va_start(values, format);
  vfprintf(stderr, format, values);
  va_end(values);
}

int logged(int n) {
  log_if_verbose("%d\n", n);
  return n + 1;
}
