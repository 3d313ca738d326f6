#pragma once

#include <Eigen/Dense>

namespace Mat {

using Vector2d = Eigen::Vector2d;
using Vector3d = Eigen::Vector3d;
using Vector6d = Eigen::Matrix<double, 6, 1>;
using RTMat = Eigen::Transform<double, 3, Eigen::Affine>;
using Rot3D = Eigen::Matrix3d;

// In DSR all three are 4x4 and single precision, whatever their names say.
using Mat22d = Eigen::Matrix4f;
using Mat33d = Eigen::Matrix4f;
using Mat44d = Eigen::Matrix4f;

} // namespace Mat
