// The pointwise flux of the compressible Navier-Stokes equations, as a high-order solver computes it, and the
// storage that such a solver keeps: a row for each component, with a pitch.
#pragma once

#include <ufunc/ufunc.hpp>

#include <cmath>

using flow_state = std::array<double, 5>;  // density, three momenta, energy
using metric = std::array<std::array<double, 3>, 3>;
using fluxes = std::array<std::array<double, 5>, 3>;

// On entry `f` holds the state's gradient; on return, the flux in the element's own coordinates.
UFUNC inline void navier_stokes_flux(const flow_state& u, const metric& smats, fluxes& f) {
  constexpr double gamma = 1.4;
  constexpr double viscosity = 1e-3;
  constexpr double prandtl = 0.72;
  const double volume = 1 / u[0];
  const std::array velocity{u[1] * volume, u[2] * volume, u[3] * volume};
  const double pressure =
      (gamma - 1) * (u[4] - (u[1] * velocity[0] + u[2] * velocity[1] + u[3] * velocity[2]) / 2);

  metric shear{};  // [i][j] is the derivative of velocity j along i
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) shear[i][j] = volume * (f[i][j + 1] - velocity[j] * f[i][0]);
  }
  const double divergence = shear[0][0] + shear[1][1] + shear[2][2];

  fluxes physical{};
  for (std::size_t i = 0; i < 3; ++i) {
    double warming = volume * (f[i][4] - u[4] * volume * f[i][0]);
    physical[i][0] = u[i + 1];
    physical[i][4] = (u[4] + pressure) * velocity[i];
    for (std::size_t j = 0; j < 3; ++j) {
      const double stress = viscosity * (shear[i][j] + shear[j][i] - (i == j ? 2 * divergence / 3 : 0));
      physical[i][j + 1] = u[i + 1] * velocity[j] + (i == j ? pressure : 0) - stress;
      physical[i][4] -= stress * velocity[j];
      warming -= velocity[j] * shear[i][j];
    }
    physical[i][4] -= viscosity * gamma / prandtl * warming;
  }
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t k = 0; k < 5; ++k)
      f[i][k] = smats[i][0] * physical[0][k] + smats[i][1] * physical[1][k] + smats[i][2] * physical[2][k];
  }
}

// A run of a mesh's points, with made-up values.
class mesh_part {
 public:
  mesh_part(std::int64_t first_point, std::int64_t points, ufunc::place where)
      : points_(points), storage_(ufunc::empty<double>({5 + 9 + 15, (points + 31) / 32 * 32}, where)) {
    const auto make_up = ufunc::vectorize([first_point] UFUNC(std::int64_t row, std::int64_t point) {
      return (row == 4 ? 9 : 1) + 1e-4 * static_cast<double>((first_point + point) * (row + 7) % 1009);
    });
    make_up(ufunc::index(0), ufunc::index(1), ufunc::out(storage_));
  }

  // Views with the points first and the components last, as the function's parameters want them. No copies.
  ufunc::view<double> u() { return rows(0, 5).transpose(); }
  ufunc::view<double> smats() { return rows(5, 14).reshape({3, 3, -1}).transpose({2, 0, 1}); }
  ufunc::view<double> f() { return rows(14, 29).reshape({3, 5, -1}).transpose({2, 0, 1}); }

 private:
  ufunc::view<double> rows(std::int64_t first, std::int64_t stop) {
    return storage_.slice(0, first, stop).slice(1, 0, points_);
  }

  std::int64_t points_;
  ufunc::array<double> storage_;
};
