// glm, Eigen and Boost.Math, as their packages have them.
#include "against_plain_loop.hpp"
#include "against_scalar.hpp"

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <Eigen/LU>
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <glm/glm.hpp>

using namespace ufunc::test;

TEST_EVERYWHERE("glm") {
  check_against_scalar([] UFUNC(double x, double y) {
    const glm::vec3 light(x, 1, y);
    const glm::vec3 normal = glm::normalize(glm::cross(light, glm::vec3(2, y, -1)));
    return glm::length(glm::inverse(glm::mat3(light, normal, glm::vec3(0, 0, 7))) *
                       glm::reflect(glm::mix(light, normal, 0.4F), normal));
  });
}

TEST_EVERYWHERE("Eigen, 3 and 4 wide") {
  check_against_scalar([] UFUNC(double x, double y) {
    const Eigen::Vector3d axis = Eigen::Vector3d(x, y, 2).normalized();
    const Eigen::Matrix3d stretch = Eigen::Matrix3d::Identity() + axis * axis.transpose();
    return (stretch.inverse() * axis.cross(Eigen::Vector3d(1, x, y))).norm();
  });
  check_against_scalar(
      [] UFUNC(double x, double y) {
        const Eigen::Vector4f v = Eigen::Vector4d(x, 1, y, 0.5).cast<float>();
        const Eigen::Matrix4f m = 2 * Eigen::Matrix4f::Identity() + v * v.reverse().transpose();
        return (m.inverse() * v).cwiseMax(v / 8).array().sqrt().exp().log1p().sum() +
               v.normalized().minCoeff();
      },
      1e-5);
}

TEST_EVERYWHERE("Eigen's dynamic matrices can be read") {
  const Eigen::MatrixXd weights = Eigen::MatrixXd::NullaryExpr(
      7, 5, [](Eigen::Index row, Eigen::Index column) { return static_cast<double>(3 * row - column); });
  const Eigen::VectorXd scale = Eigen::VectorXd::LinSpaced(7, 1, 7);
  check_against_plain_loop(here, [&] UFUNC(int i) {
    return weights.col(i % 5).dot(scale) + weights.row(i % 7).sum() + weights(i % 7, 4);
  });
}

TEST_EVERYWHERE("Boost.Math") {
  check_against_scalar(
      [] UFUNC(double x, double y) { return boost::math::erf(4 * x - 2) + boost::math::erf_inv(y); }, 1e-14);
  check_against_scalar([] UFUNC(double x, double y) { return boost::math::cyl_bessel_j(4 * y, 12 * x); },
                       1e-13);
  const auto inverse = ufunc::vectorize([] UFUNC(double x) { return boost::math::erf_inv(x); });
  CHECK_FAILS(std::domain_error, "erf_inv", inverse(std::vector{0.5, 2.0}));
}
