// A path tracer as one writes it for a CPU, with virtual shapes and materials behind smart pointers. One call
// in main runs it over the pixels. Usage: path_tracer [PICTURE.ppm [WIDTH [SAMPLES]]]
#include <ufunc/ufunc.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <numbers>
#include <vector>

struct vec3 {
  float x, y, z;
};

vec3 operator+(vec3 a, vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
vec3 operator-(vec3 a, vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
vec3 operator*(vec3 a, vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
vec3 operator*(float s, vec3 a) { return {s * a.x, s * a.y, s * a.z}; }
float dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
vec3 cross(vec3 a, vec3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
vec3 unit(vec3 a) { return 1 / std::sqrt(dot(a, a)) * a; }
vec3 reflected(vec3 direction, vec3 normal) { return direction - 2 * dot(direction, normal) * normal; }

float random_fraction(ufunc::philox& bits) { return static_cast<float>(bits() >> 8) * 0x1p-24F; }

vec3 random_direction(ufunc::philox& bits) {
  const float z = 2 * random_fraction(bits) - 1;
  const float angle = 2 * std::numbers::pi_v<float> * random_fraction(bits);
  const float radius = std::sqrt(1 - z * z);
  return {radius * std::cos(angle), radius * std::sin(angle), z};
}

// The direction has unit length.
struct ray {
  vec3 origin, direction;
};

struct bounce {
  vec3 direction, tint;
};

class material {
 public:
  virtual ~material() = default;
  // The normal points out of the shape. The direction that is returned may have any length.
  virtual bounce scatter(vec3 incoming, vec3 normal, ufunc::philox& bits) const = 0;
};

class diffuse : public material {
 public:
  explicit diffuse(vec3 colour) : colour_(colour) {}

  // The factor keeps the sum from ever being zero.
  bounce scatter(vec3 /*incoming*/, vec3 normal, ufunc::philox& bits) const override {
    return {normal + 0.999F * random_direction(bits), colour_};
  }

 private:
  vec3 colour_;
};

class metal : public material {
 public:
  metal(vec3 colour, float roughness) : colour_(colour), roughness_(roughness) {}

  bounce scatter(vec3 incoming, vec3 normal, ufunc::philox& bits) const override {
    return {reflected(incoming, normal) + roughness_ * random_direction(bits), colour_};
  }

 private:
  vec3 colour_;
  float roughness_;
};

class glass : public material {
 public:
  explicit glass(float refractive_index) : index_(refractive_index) {}

  // The ray refracts by Snell's law, or reflects with the chance that Schlick's approximation gives.
  bounce scatter(vec3 incoming, vec3 normal, ufunc::philox& bits) const override {
    const bool is_entering = dot(incoming, normal) < 0;
    const vec3 facing = is_entering ? normal : -1 * normal;
    const float ratio = is_entering ? 1 / index_ : index_;
    const float cosine = -dot(incoming, facing);
    const float cosine_beyond_squared = 1 - ratio * ratio * (1 - cosine * cosine);
    const float head_on = std::pow((1 - index_) / (1 + index_), 2.0F);
    const float reflectance = head_on + (1 - head_on) * std::pow(1 - cosine, 5.0F);
    if (cosine_beyond_squared < 0 || random_fraction(bits) < reflectance)
      return {reflected(incoming, facing), {1, 1, 1}};
    return {ratio * incoming + (ratio * cosine - std::sqrt(cosine_beyond_squared)) * facing, {1, 1, 1}};
  }

 private:
  float index_;
};

struct contact {
  float distance;
  vec3 normal;
  const material* surface;
};

// A nearer contact is ignored, because rounding can make a ray meet the surface that it has just left.
constexpr float least_distance = 1e-3F;

class shape {
 public:
  virtual ~shape() = default;
  // If the ray meets the shape before `nearest`, this replaces `nearest` and returns true.
  virtual bool hit(const ray& path, contact& nearest) const = 0;
};

class sphere : public shape {
 public:
  sphere(vec3 centre, float radius, std::shared_ptr<const material> surface)
      : centre_(centre), radius_(radius), surface_(std::move(surface)) {}

  bool hit(const ray& path, contact& nearest) const override {
    const vec3 offset = centre_ - path.origin;
    const float middle = dot(offset, path.direction);
    const float half_chord_squared = middle * middle - dot(offset, offset) + radius_ * radius_;
    if (half_chord_squared < 0) return false;
    const float half_chord = std::sqrt(half_chord_squared);
    const float distance = middle - half_chord > least_distance ? middle - half_chord : middle + half_chord;
    if (distance <= least_distance || distance >= nearest.distance) return false;
    nearest = {distance, unit(distance * path.direction - offset), surface_.get()};
    return true;
  }

 private:
  vec3 centre_;
  float radius_;
  std::shared_ptr<const material> surface_;
};

// The plane y = 0, in squares of two materials.
class chequered_floor : public shape {
 public:
  chequered_floor(std::shared_ptr<const material> even, std::shared_ptr<const material> odd)
      : even_(std::move(even)), odd_(std::move(odd)) {}

  bool hit(const ray& path, contact& nearest) const override {
    if (path.direction.y >= 0) return false;
    const float distance = -path.origin.y / path.direction.y;
    if (distance <= least_distance || distance >= nearest.distance) return false;
    const vec3 point = path.origin + distance * path.direction;
    const bool is_even = static_cast<int>(std::floor(point.x) + std::floor(point.z)) % 2 == 0;
    nearest = {distance, {0, 1, 0}, is_even ? even_.get() : odd_.get()};
    return true;
  }

 private:
  std::shared_ptr<const material> even_, odd_;
};

using scene = std::vector<std::unique_ptr<shape>>;

scene make_scene() {
  scene shapes;
  const auto add_ball = [&](float x, float z, float radius, const std::shared_ptr<const material>& surface) {
    shapes.push_back(std::make_unique<sphere>(vec3{x, radius, z}, radius, surface));
  };
  const auto clear = std::make_shared<glass>(1.5F);
  shapes.push_back(std::make_unique<chequered_floor>(std::make_shared<diffuse>(vec3{0.8F, 0.8F, 0.75F}),
                                                     std::make_shared<diffuse>(vec3{0.2F, 0.25F, 0.3F})));
  add_ball(-2.2F, -0.3F, 1, std::make_shared<diffuse>(vec3{0.8F, 0.15F, 0.1F}));
  add_ball(0, 0, 1, clear);
  add_ball(2.2F, -0.3F, 1, std::make_shared<metal>(vec3{0.85F, 0.85F, 0.9F}, 0.0F));
  add_ball(-1.1F, 2, 0.4F, std::make_shared<metal>(vec3{0.9F, 0.65F, 0.2F}, 0.25F));
  add_ball(0.7F, 2.4F, 0.3F, std::make_shared<diffuse>(vec3{0.1F, 0.3F, 0.8F}));
  add_ball(1.9F, 1.9F, 0.35F, clear);
  return shapes;
}

// Follows a ray from bounce to bounce. All light comes from the sky.
vec3 light_along(ray path, const scene& shapes, ufunc::philox& bits) {
  constexpr int most_bounces = 10;
  constexpr float horizon = 1e4F;
  vec3 tint{1, 1, 1};
  for (int bounces = 0; bounces < most_bounces; ++bounces) {
    contact nearest{horizon, {}, nullptr};
    bool has_hit = false;
    for (const auto& next : shapes) has_hit |= next->hit(path, nearest);
    if (!has_hit) return tint * (vec3{0.75F, 0.87F, 1} - path.direction.y * vec3{0.15F, 0.12F, 0});
    const bounce next = nearest.surface->scatter(path.direction, nearest.normal, bits);
    path = {path.origin + nearest.distance * path.direction, unit(next.direction)};
    tint = tint * next.tint;
  }
  return {0, 0, 0};
}

struct pixel {
  std::uint8_t red, green, blue;
};

struct camera {
  int width, height, samples;
  vec3 eye{0.8F, 2.2F, 8};
  vec3 forward = unit(vec3{0, 0.65F, 0} - eye);
  vec3 right = unit(cross(forward, {0, 1, 0}));
  vec3 down = cross(forward, right);

  // Each pixel has a random stream of its own, so the picture does not depend on the order of the pixels.
  pixel shade(const scene& shapes, std::int64_t position) const {
    ufunc::philox bits(1, static_cast<std::uint64_t>(position));
    const std::int64_t row = position / width - height / 2;
    const std::int64_t column = position % width - width / 2;
    const float pitch = 0.9F / static_cast<float>(width);
    vec3 total{0, 0, 0};
    for (int sample = 0; sample < samples; ++sample) {
      const float x = pitch * (static_cast<float>(column) + random_fraction(bits));
      const float y = pitch * (static_cast<float>(row) + random_fraction(bits));
      total = total + light_along({eye, unit(forward + x * right + y * down)}, shapes, bits);
    }
    // The square root is close to a display's gamma.
    const auto level = [this](float sum) {
      return static_cast<std::uint8_t>(255 * std::sqrt(std::min(sum / static_cast<float>(samples), 1.0F)));
    };
    return {level(total.x), level(total.y), level(total.z)};
  }
};

bool are_close(pixel a, pixel b) {
  return std::max({std::abs(a.red - b.red), std::abs(a.green - b.green), std::abs(a.blue - b.blue)}) <= 2;
}

int main(int argc, char** argv) {
  const char* const path = argc > 1 ? argv[1] : "path_tracer.ppm";
  const int width = argc > 2 ? std::atoi(argv[2]) : 320;
  const int samples = argc > 3 ? std::atoi(argv[3]) : 10;
  if (width < 16 || width > 16384 || samples < 1)
    return std::fputs("usage: path_tracer [PICTURE.ppm [WIDTH, 16 to 16384 [SAMPLES, 1 or more]]]\n", stderr),
           2;
  const camera view{width, width * 9 / 16, samples};
  const scene shapes = make_scene();
  const std::int64_t count = std::int64_t{view.width} * view.height;

  // With this tag, the picture is the same file on every machine.
  const auto render = ufunc::vectorize(
      [&] UFUNC(std::int64_t position) { return view.shade(shapes, position); }, ufunc::reproducible);
  const std::vector<pixel> picture = render(ufunc::iota(count)).to_vector();

  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << view.width << ' ' << view.height << "\n255\n";
  file.write(reinterpret_cast<const char*>(picture.data()), std::ssize(picture) * 3);
  if (!file.flush()) return std::fprintf(stderr, "cannot write %s\n", path), 1;
  std::printf("wrote %s, traced on %s\n", path, to_string(ufunc::last_run().place).c_str());

  // The plain loop has the C library's math, whose last bits differ. That can send a ray to the other side of
  // an edge, after which the pixel's noise is different, so a few pixels may disagree.
  int checked = 0;
  int different = 0;
  for (std::int64_t position = 0; position < count; position += count / 500 + 1, ++checked)
    different += !are_close(picture[static_cast<std::size_t>(position)], view.shade(shapes, position));
  std::printf("%d of %d sampled pixels differ from the plain loop's\n", different, checked);
  return different * 20 <= checked ? 0 : 1;
}
