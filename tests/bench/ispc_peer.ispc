// The CPU workloads in ISPC. Each takes the count, the outputs and then the inputs.
#define ARRAY(type) uniform type* uniform

export void ispc_axpy(uniform int count, ARRAY(float) z, ARRAY(float) x, ARRAY(float) y) {
  foreach (i = 0 ... count) z[i] = 2.5f * x[i] + y[i];
}

export void ispc_add_u8(uniform int count, ARRAY(uint8) c, ARRAY(uint8) a, ARRAY(uint8) b) {
  foreach (i = 0 ... count) c[i] = saturating_add(a[i], b[i]);
}

export void ispc_atan2(uniform int count, ARRAY(float) angle, ARRAY(float) y, ARRAY(float) x) {
  foreach (i = 0 ... count) angle[i] = atan2(y[i], x[i]);
}

export void ispc_polar(uniform int count, ARRAY(float) radius, ARRAY(float) angle, ARRAY(float) y, ARRAY(float) x) {
  foreach (i = 0 ... count) {
    radius[i] = sqrt(x[i] * x[i] + y[i] * y[i]);
    angle[i] = atan2(y[i], x[i]);
  }
}

// ISPC's library has no erfc. This is formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7 absolute.
static inline float rough_erfc(float x) {
  const float t = 1 / (1 + 0.3275911f * abs(x));
  const float tail = t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f)))) * exp(-x * x);
  return x < 0 ? 2 - tail : tail;
}

export void ispc_black_scholes(uniform int count, ARRAY(float) price, ARRAY(float) spot, ARRAY(float) strike, ARRAY(float) years) {
  foreach (i = 0 ... count) {
    const float spread = 0.3f * sqrt(years[i]);
    const float d1 = (log(spot[i] / strike[i]) + 0.065f * years[i]) / spread;
    price[i] = 0.5f * spot[i] * rough_erfc(-d1 * 0.70710678f) - 0.5f * strike[i] * exp(-0.02f * years[i]) * rough_erfc(-(d1 - spread) * 0.70710678f);
  }
}

export void ispc_haversine(uniform int count, ARRAY(double) distance, ARRAY(double) latitude, ARRAY(double) longitude) {
  foreach (i = 0 ... count) {
    const double north = sin((latitude[i] - 0.9d) / 2);
    const double east = sin((longitude[i] - 0.1d) / 2);
    distance[i] = 12742 * asin(sqrt(north * north + 0.6216099682706644d * cos(latitude[i]) * east * east));
  }
}

export void ispc_mandelbrot(uniform int count, ARRAY(int) steps, ARRAY(float) c_re, ARRAY(float) c_im) {
  foreach (i = 0 ... count) {
    const float start_re = c_re[i], start_im = c_im[i];
    float re = 0, im = 0;
    int step = 0;
    for (; step < 256; ++step) {
      if (re * re + im * im > 4) break;
      const float next_re = re * re - im * im + start_re, next_im = 2 * re * im + start_im;
      unmasked {
        re = next_re;
        im = next_im;
      }
    }
    steps[i] = step;
  }
}
