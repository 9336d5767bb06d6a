// Locality-aware NMS (Zhou et al. 2017, algorithm 1), which is merge_consecutive and then standard NMS,
// and its position-aware form, which has merge_groups in the place of merge_consecutive.
// reference.py states the same rules in Python.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstdint>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <vector>

#include "polygon.h"

namespace py = pybind11;

namespace {

template <typename Number>
using Array = py::array_t<Number, py::array::c_style | py::array::forcecast>;

constexpr int kColumns = 9;  // four vertices, then the score

Quad quad_at(const double* row) { return {{{row[0], row[1]}, {row[2], row[3]}, {row[4], row[5]}, {row[6], row[7]}}}; }

bool is_usable(const double* row) {
  return std::all_of(row, row + kColumns, [](double value) { return std::isfinite(value); }) && row[8] > 0;
}

std::int64_t key(std::int64_t x, std::int64_t y) { return y * (std::int64_t{1} << 32) + x; }

// `quad`, renumbered from the start and in the direction that put its vertices nearest to `target`'s.
Quad aligned(const Quad& quad, const Quad& target) {
  Quad best = quad;
  double least = std::numeric_limits<double>::infinity();
  for (int direction : {1, 3}) {
    for (int start = 0; start < 4; ++start) {
      Quad candidate;
      double distance = 0;
      for (int i = 0; i < 4; ++i) {
        candidate[i] = quad[(start + direction * i) % 4];
        const double dx = candidate[i].x - target[i].x, dy = candidate[i].y - target[i].y;
        distance += dx * dx + dy * dy;
      }
      if (distance < least) {
        least = distance;
        best = candidate;
      }
    }
  }
  return best;
}

Box weighted_merge(const Box& running, const Box& next) {
  const double score = running.score + next.score, share = next.score / score;
  Quad quad = aligned(next.quad, running.quad);
  for (int i = 0; i < 4; ++i) {
    const Point from = running.quad[i];
    quad[i] = {from.x + share * (quad[i].x - from.x), from.y + share * (quad[i].y - from.y)};
  }
  return {quad, score};
}

std::vector<Box> merge_consecutive(const double* rows, py::ssize_t count, double threshold) {
  std::vector<Box> merged;
  for (const double* row = rows; row < rows + count * kColumns; row += kColumns) {
    if (!is_usable(row)) continue;
    const Box box(quad_at(row), row[8]);
    if (!merged.empty() && iou(merged.back(), box) > threshold) {
      merged.back() = weighted_merge(merged.back(), box);
    } else {
      merged.push_back(box);
    }
  }
  return merged;
}

// Whether two proposals are for one word, and number its vertices alike: their top edges are within 45 degrees.
bool agree(const Box& a, const Box& b, double threshold) {
  const Point u{a.quad[1].x - a.quad[0].x, a.quad[1].y - a.quad[0].y};
  const Point v{b.quad[1].x - b.quad[0].x, b.quad[1].y - b.quad[0].y};
  // The dot product goes with the angle's cosine and the cross product with its sine, which are equal at 45 degrees.
  const double dot = u.x * v.x + u.y * v.y, cross = u.x * v.y - u.y * v.x;
  return dot > std::abs(cross) && iou(a, b) > threshold;
}

// The boxes' numbers, in groups: those that reach one another through touching cells that agree.
std::vector<std::vector<int>> group(const std::vector<Box>& boxes, const std::vector<Point>& cells, double threshold) {
  // This is union-find with path halving: each box points to an earlier one of its group, and the first to itself.
  std::vector<int> parent(boxes.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto find = [&](int i) {
    while (parent[i] != i) {
      parent[i] = parent[parent[i]];
      i = parent[i];
    }
    return i;
  };
  std::unordered_map<std::int64_t, int> seen(boxes.size());
  for (int i = 0; i < static_cast<int>(boxes.size()); ++i) {
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        const auto other = seen.find(key(cells[i].x + dx, cells[i].y + dy));
        if (other == seen.end()) continue;
        const int ours = find(i), theirs = find(other->second);
        if (ours != theirs && agree(boxes[i], boxes[other->second], threshold)) {
          parent[std::max(ours, theirs)] = std::min(ours, theirs);
        }
      }
    }
    seen[key(cells[i].x, cells[i].y)] = i;
  }
  std::vector<std::vector<int>> groups(boxes.size());
  for (int i = 0; i < static_cast<int>(boxes.size()); ++i) groups[find(i)].push_back(i);
  return groups;
}

// A dense page needs these two a million times. std::hypot and std::pow guard against overflow and fractions, slowly.
double distance_between(Point a, Point b) { return std::sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)); }

double power(double base, int exponent) {
  double result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2) result *= base;
  }
  return result;
}

// A running weighted mean of quads, in which a pixel has most say over the vertices that it is near.
struct Votes {
  Box mean{Quad{}, 0};
  std::array<double, 4> weights{};

  void add(const Box& box, Point pixel, const Quad& outline, int exponent) {
    std::array<double, 4> distance;
    for (int v = 0; v < 4; ++v) distance[v] = distance_between(outline[v], pixel) + 1;
    for (int v = 0; v < 4; ++v) {
      const int opposite = (v + 2) % 4;
      const double nearness = distance[opposite] / (distance[v] + distance[opposite]);
      const double weight = box.score * power(nearness, exponent);
      weights[v] += weight;
      mean.quad[v].x += weight / weights[v] * (box.quad[v].x - mean.quad[v].x);
      mean.quad[v].y += weight / weights[v] * (box.quad[v].y - mean.quad[v].y);
    }
    mean.score += box.score;
  }
};

std::vector<Box> merge_groups(const double* rows, const std::int32_t* places, py::ssize_t count, int stride,
                              double threshold, int exponent) {
  std::vector<Box> boxes;
  std::vector<Point> cells;
  for (py::ssize_t i = 0; i < count; ++i) {
    if (!is_usable(rows + i * kColumns)) continue;
    boxes.emplace_back(quad_at(rows + i * kColumns), rows[i * kColumns + 8]);
    cells.push_back({static_cast<double>(places[2 * i]), static_cast<double>(places[2 * i + 1])});
  }
  std::vector<Box> merged;
  for (const std::vector<int>& members : group(boxes, cells, threshold)) {
    // On a long line no cell sees both ends, so only the first round's outline tells how near a cell is to each.
    Votes first, second;
    const auto pixel = [&](int i) { return Point{stride * cells[i].x, stride * cells[i].y}; };
    for (int i : members) first.add(boxes[i], pixel(i), boxes[i].quad, exponent);
    for (int i : members) second.add(boxes[i], pixel(i), first.mean.quad, exponent);
    if (!members.empty()) merged.emplace_back(second.mean.quad, second.mean.score);
  }
  return merged;
}

// The boxes kept so far, filed by the squares of a grid that they touch, so that suppression takes linear time.
class Kept {
 public:
  explicit Kept(double side) : side_(side) {}

  bool covers(const Box& box, double threshold) const {
    const auto overlaps = [&](const Box& kept) { return iou(kept, box) > threshold; };
    const auto any_of = [&](const std::vector<int>& some) {
      return std::any_of(some.begin(), some.end(), [&](int i) { return overlaps(boxes[i]); });
    };
    const std::vector<std::int64_t> squares = squares_of(box);
    if (squares.empty() || threshold < 0) return std::any_of(boxes.begin(), boxes.end(), overlaps);
    return any_of(unfiled_) || std::any_of(squares.begin(), squares.end(), [&](std::int64_t square) {
             const auto filed = grid_.find(square);
             return filed != grid_.end() && any_of(filed->second);
           });
  }

  void add(const Box& box) {
    const std::vector<std::int64_t> squares = squares_of(box);
    for (std::int64_t square : squares) grid_[square].push_back(static_cast<int>(boxes.size()));
    if (squares.empty()) unfiled_.push_back(static_cast<int>(boxes.size()));
    boxes.push_back(box);
  }

  std::vector<Box> boxes;

 private:
  // None for a box that is too large, or too far off, to file.
  std::vector<std::int64_t> squares_of(const Box& box) const {
    const double left = std::floor(box.low.x / side_), right = std::floor(box.high.x / side_);
    const double top = std::floor(box.low.y / side_), bottom = std::floor(box.high.y / side_);
    std::vector<std::int64_t> squares;
    if (!((right - left + 1) * (bottom - top + 1) <= 64 && std::abs(left) + std::abs(top) < 1e9)) return squares;
    for (double y = top; y <= bottom; ++y) {
      for (double x = left; x <= right; ++x) squares.push_back(key(x, y));
    }
    return squares;
  }

  double side_;
  std::unordered_map<std::int64_t, std::vector<int>> grid_;
  std::vector<int> unfiled_;
};

std::vector<Box> suppress(std::vector<Box> boxes, double threshold) {
  std::stable_sort(boxes.begin(), boxes.end(), [](const Box& a, const Box& b) { return a.score > b.score; });
  double mean_side = 0;
  for (const Box& box : boxes) mean_side += std::max(box.high.x - box.low.x, box.high.y - box.low.y) / boxes.size();
  Kept kept(mean_side);
  for (const Box& box : boxes) {
    if (!kept.covers(box, threshold)) kept.add(box);
  }
  return kept.boxes;
}

py::ssize_t count_rows(const Array<double>& polys) {
  if (polys.size() > 0 && (polys.ndim() != 2 || polys.shape(1) != kColumns)) {
    throw py::value_error("polys must have shape (n, 9): four x, y vertices and a score");
  }
  return polys.size() / kColumns;
}

// Runs `merge` and standard NMS while other Python threads go on.
template <typename Merge>
py::array_t<double> merge_and_suppress(Merge merge, double threshold) {
  std::vector<Box> kept;
  {
    py::gil_scoped_release released;
    kept = suppress(merge(), threshold);
  }
  py::array_t<double> result({static_cast<py::ssize_t>(kept.size()), py::ssize_t{kColumns}});
  double* out = result.mutable_data();
  for (const Box& box : kept) {
    for (Point point : box.quad) {
      *out++ = point.x;
      *out++ = point.y;
    }
    *out++ = box.score;
  }
  return result;
}

py::array_t<double> locality_aware_nms(const Array<double>& polys, double threshold) {
  const py::ssize_t count = count_rows(polys);
  return merge_and_suppress([&] { return merge_consecutive(polys.data(), count, threshold); }, threshold);
}

py::array_t<double> position_aware_nms(const Array<double>& polys, const Array<std::int32_t>& cells, int stride,
                                       double threshold, double agreement, int exponent) {
  const py::ssize_t count = count_rows(polys);
  if (cells.size() != 2 * count) throw py::value_error("cells must have shape (n, 2): a column and row for each quad");
  const auto merge = [&] { return merge_groups(polys.data(), cells.data(), count, stride, agreement, exponent); };
  return merge_and_suppress(merge, threshold);
}

py::array_t<double> means_inside(const Array<float>& map, const Array<double>& quads) {
  if (map.ndim() != 2 || !map.size() || quads.size() % 8) throw py::value_error("expected a map and (n, 4, 2) quads");
  py::array_t<double> means(quads.size() / 8);
  for (py::ssize_t i = 0; i < means.size(); ++i) {
    means.mutable_data()[i] = mean_inside(map.data(), map.shape(0), map.shape(1), quad_at(quads.data() + 8 * i));
  }
  return means;
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  module.def("locality_aware_nms", &locality_aware_nms);
  module.def("position_aware_nms", &position_aware_nms);
  module.def("means_inside", &means_inside);
}
