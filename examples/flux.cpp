// Updates the fluxes of a million points in place, and checks one against the scalar function.
#include "flux.hpp"

#include <cstdio>
#include <cstring>

template <class Value>
Value at_last_point(const ufunc::view<double>& all) {
  Value value{};
  std::memcpy(value.data(), all.select(0, -1).to_vector().data(), sizeof value);
  return value;
}

int main() {
  mesh_part mesh(0, 1'000'003, ufunc::automatic);
  auto expected = at_last_point<fluxes>(mesh.f());
  navier_stokes_flux(at_last_point<flow_state>(mesh.u()), at_last_point<metric>(mesh.smats()), expected);

  ufunc::vectorize<navier_stokes_flux>()(mesh.u(), mesh.smats(), mesh.f());

  const auto computed = at_last_point<fluxes>(mesh.f());
  std::printf("on %s, the last point's energy flux is %.17g; the scalar function gives %.17g\n",
              to_string(ufunc::last_run().place).c_str(), computed[2][4], expected[2][4]);
  return computed == expected ? 0 : 1;
}
