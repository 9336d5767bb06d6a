// Locality-aware NMS (Zhou et al. 2017, algorithm 1). reference.py states the same rules in Python.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

namespace py = pybind11;

namespace {

constexpr int kColumns = 9;  // four vertices, then the score

struct Point {
  double x, y;
};
using Quad = std::array<Point, 4>;

// Positive where a, b, c turn clockwise on screen.
double turn(Point a, Point b, Point c) { return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x); }

struct Polygon {
  // Exact clipping of two quads gives 8 vertices at most. With rounding, each of the four cuts can add half again.
  std::array<Point, 20> points;
  int size = 0;

  void add(Point point) { points[size++] = point; }
  Point after(int i) const { return points[i + 1 == size ? 0 : i + 1]; }
  double area() const {
    double twice = 0;
    for (int i = 2; i < size; ++i) twice += turn(points[0], points[i - 1], points[i]);
    return twice / 2;
  }
};

// Andrew's monotone chain. The hull is clockwise however the quad is wound, dented or twisted.
Polygon convex_hull(Quad quad) {
  std::sort(quad.begin(), quad.end(), [](Point a, Point b) { return a.x != b.x ? a.x < b.x : a.y < b.y; });
  Polygon hull;
  for (int half = 0; half < 2; ++half) {
    const int start = hull.size;
    for (Point point : quad) {
      while (hull.size >= start + 2 && turn(hull.points[hull.size - 2], hull.points[hull.size - 1], point) <= 0) {
        --hull.size;
      }
      hull.add(point);
    }
    --hull.size;  // the other half starts with this point
    std::reverse(quad.begin(), quad.end());
  }
  return hull;
}

// The part of `polygon` on the inner side of the line from a to b (Sutherland and Hodgman).
Polygon cut(const Polygon& polygon, Point a, Point b) {
  Polygon inside;
  for (int i = 0; i < polygon.size; ++i) {
    const Point from = polygon.points[i], to = polygon.after(i);
    const double from_side = turn(a, b, from), to_side = turn(a, b, to);
    if (from_side >= 0) inside.add(from);
    if (from_side * to_side < 0) {
      const double share = from_side / (from_side - to_side);
      inside.add({from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)});
    }
  }
  return inside;
}

struct Box {
  Quad quad;
  double score;
  Point low, high;  // upright bounds, which rule out most pairs cheaply

  Box(const Quad& quad, double score) : quad(quad), score(score), low(quad[0]), high(quad[0]) {
    for (Point point : quad) {
      low = {std::min(low.x, point.x), std::min(low.y, point.y)};
      high = {std::max(high.x, point.x), std::max(high.y, point.y)};
    }
  }
};

double iou(const Box& a, const Box& b) {
  if (a.high.x <= b.low.x || b.high.x <= a.low.x || a.high.y <= b.low.y || b.high.y <= a.low.y) return 0;
  Polygon shared = convex_hull(a.quad);
  const Polygon window = convex_hull(b.quad);
  const double a_area = shared.area(), b_area = window.area();
  if (a_area <= 0 || b_area <= 0) return 0;
  for (int i = 0; i < window.size; ++i) shared = cut(shared, window.points[i], window.after(i));
  const double overlap = shared.area();
  return overlap / (a_area + b_area - overlap);
}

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

std::vector<Box> merge_neighbours(const double* rows, py::ssize_t count, double threshold) {
  std::vector<Box> merged;
  for (const double* row = rows; row < rows + count * kColumns; row += kColumns) {
    if (!std::all_of(row, row + kColumns, [](double value) { return std::isfinite(value); }) || row[8] <= 0) continue;
    const Box box({{{row[0], row[1]}, {row[2], row[3]}, {row[4], row[5]}, {row[6], row[7]}}}, row[8]);
    if (!merged.empty() && iou(merged.back(), box) > threshold) {
      merged.back() = weighted_merge(merged.back(), box);
    } else {
      merged.push_back(box);
    }
  }
  return merged;
}

std::vector<Box> suppress(std::vector<Box> boxes, double threshold) {
  std::stable_sort(boxes.begin(), boxes.end(), [](const Box& a, const Box& b) { return a.score > b.score; });
  std::vector<Box> kept;
  for (const Box& box : boxes) {
    const auto covers = [&](const Box& better) { return iou(better, box) > threshold; };
    if (std::none_of(kept.begin(), kept.end(), covers)) kept.push_back(box);
  }
  return kept;
}

py::array_t<double> locality_aware_nms(py::array_t<double, py::array::c_style | py::array::forcecast> polys,
                                       double threshold) {
  if (polys.size() > 0 && (polys.ndim() != 2 || polys.shape(1) != kColumns)) {
    throw py::value_error("polys must have shape (n, 9): four x, y vertices and a score");
  }
  const double* rows = polys.data();
  const py::ssize_t count = polys.size() / kColumns;
  std::vector<Box> kept;
  {
    py::gil_scoped_release released;
    kept = suppress(merge_neighbours(rows, count, threshold), threshold);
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

}  // namespace

PYBIND11_MODULE(_native, module) { module.def("locality_aware_nms", &locality_aware_nms); }
