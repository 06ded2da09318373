// A small library in the manner of the scientific ones in C.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef void error_handler(const char* reason, int code);  // NOLINT(modernize-use-using): this is C too
void set_error_handler(error_handler* handler);
void report_error(const char* reason, int code);
void ignore_errors(void);

void set_scale(double scale);
double scaled_series(double x);
double checked_root(double x);
int lazy_square(int n);
void forget_squares(void);
int times_squares_were_made(void);
double integrate(double (*function)(double, const void*), const void* parameters, double to);
double median_of_cosines(int count);
int next_ticket(void);
const char* name_of_sign(int n);
// Both files have a static function and a static variable of these names.
int offset_in_series(int n);
int offset_in_errors(int n);
int per_thread_value(int n);
int through_unexported(int n);
int unexported(int n);
// Two files give one object different types.
void scale_as_pair(void* pairs, int which);
double scale_twice(int written, int scaled);
int through_shared_buffer(int n);
struct cursor {
  int last;
};
int move_cursor(struct cursor* cursor, int n);
int logged(int n);

#ifdef __cplusplus
}
#endif
