// Each place's nearest neighbour, from all pairs but with no n x n array.
// Usage: nearest [FILE.csv]. A row starts with a name and ends with a latitude and a longitude, in degrees;
// the first may be a header. Without a file, the places are made up.
#include <ufunc/ufunc.hpp>

#include <charconv>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numbers>
#include <optional>
#include <random>

struct position {
  double latitude, longitude;  // radians
};

struct places {
  std::vector<std::string> names;
  std::vector<position> positions;
};

double kilometres(position a, position b) {
  const double north = std::sin((b.latitude - a.latitude) / 2);
  const double east = std::sin((b.longitude - a.longitude) / 2);
  return 12742 * std::asin(std::sqrt(std::min(
                     1.0, north * north + std::cos(a.latitude) * std::cos(b.latitude) * east * east)));
}

// Takes the last field off the row.
std::optional<double> take_angle(std::string& row, double most_degrees) {
  const std::size_t comma = row.rfind(',');
  if (comma == std::string::npos) return std::nullopt;
  std::string field = row.substr(comma + 1);
  row.resize(comma);
  std::erase_if(field, [](char next) { return next == ' ' || next == '"' || next == '\r' || next == '+'; });
  double degrees = NAN;
  const char* const stop = field.data() + field.size();
  if (std::from_chars(field.data(), stop, degrees).ptr != stop || !(std::abs(degrees) <= most_degrees))
    return std::nullopt;
  return degrees * std::numbers::pi / 180;
}

places read_places(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  places found;
  std::string row;
  for (int number = 1; std::getline(file, row); ++number) {
    if (row.find_first_not_of(" ,\r") == std::string::npos) continue;
    const std::optional<double> longitude = take_angle(row, 360);
    const std::optional<double> latitude = take_angle(row, 90);
    if (latitude && longitude) {
      found.names.push_back(row.starts_with('"') ? row.substr(1, row.find('"', 1) - 1)
                                                 : row.substr(0, row.find(',')));
      found.positions.push_back({*latitude, *longitude});
    } else if (number > 1) {
      throw std::runtime_error(path + ":" + std::to_string(number) +
                               ": a row must end with ,latitude,longitude in degrees");
    }
  }
  if (found.names.size() < 2) throw std::runtime_error(path + " has fewer than two places");
  return found;
}

places make_up_places() {
  places made;
  std::minstd_rand bits;
  std::uniform_real_distribution<double> angle(-1, 1);
  for (int i = 0; i < 3000; ++i) {
    made.names.push_back("place " + std::to_string(i));
    made.positions.push_back({angle(bits), 3 * angle(bits)});
  }
  return made;
}

int main(int argc, char** argv) try {
  const places all = argc > 1 ? read_places(argv[1]) : make_up_places();
  const auto distance = ufunc::vectorize([] UFUNC(position a, position b, std::int64_t i, std::int64_t j) {
    return i == j ? INFINITY : kilometres(a, b);
  });
  const auto positions = ufunc::to(ufunc::automatic, all.positions);
  const auto pairs = distance.lazy(positions.reshape({-1, 1}), positions, ufunc::index(0), ufunc::index(1));
  const std::vector<std::int64_t> nearest = ufunc::argmin(pairs, ufunc::axis(1)).to_vector();

  for (std::size_t i = 0; i < nearest.size(); ++i) {
    const auto j = static_cast<std::size_t>(nearest[i]);
    std::printf("%s\t%s\t%.1f km\n", all.names[i].c_str(), all.names[j].c_str(),
                kilometres(all.positions[i], all.positions[j]));
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "nearest: %s\n", failure.what());
  return 1;
}
