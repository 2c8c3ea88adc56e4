#include "runtime/selftest/Comparison.h"

#include "runtime/files/Safetensors.h"
#include "runtime/options/Precision.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <iomanip>

namespace fs = std::filesystem;

namespace trainc::runtime {
namespace {

using Series = std::vector<std::optional<double>>;

std::string brief(double number) { return concat(std::setprecision(2), number); }

std::string describe(std::optional<double> value) {
  return value ? concat(std::setprecision(8), *value) : "not a number";
}

/// One key's value in each line of `metrics.jsonl` that has it.
Series readSeries(const fs::path &folder, std::string_view key) {
  MappedFile metrics(folder / "metrics.jsonl");
  std::string label = concat('"', key, "\": ");
  Series series;
  for (const std::string &line : split(metrics.text(), '\n'))
    if (size_t place = line.find(label); place != std::string::npos) {
      std::string rest = line.substr(place + label.size());
      series.push_back(parseNumber(rest.substr(0, rest.find_first_of(",}"))));
    }
  return series;
}

/// Squared lengths.
struct Distances {
  std::string name;
  double error = 0;
  double change = 0;
  double weights = 0;
};

Distances measure(const StoredArray &actual, const StoredArray &expected,
                  const StoredArray &start) {
  constexpr int64_t window = 1 << 16;
  Distances distances;
  std::vector<float> is;
  std::vector<float> shouldBe;
  std::vector<float> was;
  for (int64_t first = 0; first < expected.size; first += window) {
    for (auto [array, values] : {std::pair(&actual, &is), {&expected, &shouldBe}, {&start, &was}}) {
      values->resize(std::min(window, expected.size - first));
      array->read(first, *values);
    }
    for (size_t i = 0; i < is.size(); ++i) {
      distances.error += std::pow(double{is[i]} - shouldBe[i], 2);
      distances.change += std::pow(double{shouldBe[i]} - was[i], 2);
      distances.weights += std::pow(double{shouldBe[i]}, 2);
    }
  }
  return distances;
}

class Comparer {
public:
  Comparer(const Comparison &comparison, const Manifest &manifest)
      : comparison(comparison), tolerance(comparison.tolerance), manifest(manifest) {}

  Finding compare() {
    double loss = compareSeries("loss", tolerance.loss);
    double gradNorm = compareSeries("grad_norm", tolerance.gradNorm);
    double change = compareWeights();
    if (!mistakes.empty())
      return {Finding::Result::Failed, mistakes.front()};
    if (loss + gradNorm + change == 0)
      return {Finding::Result::Passed, "the same bits"};
    return {Finding::Result::Passed,
            concat("loss off by ", brief(loss), ", gradient norm by ", brief(gradNorm),
                   ", change of the weights by ", brief(change))};
  }

private:
  /// Gives the largest relative error.
  double compareSeries(std::string_view key, double allowed) {
    Series actual = readSeries(comparison.actual, key);
    Series expected = readSeries(comparison.expected, key);
    if (actual.size() != expected.size()) {
      mistakes.push_back(concat(countOf(std::ssize(actual), "step"), ", not ", expected.size()));
      return 0;
    }
    double scale = std::abs(std::ranges::max(expected, {}, [](auto value) {
                              return std::abs(value.value_or(0));
                            }).value_or(0));
    double largest = 0;
    for (size_t i = 0; i < actual.size(); ++i) {
      if (actual[i] == expected[i])
        continue;
      double error = std::abs(actual[i].value_or(NAN) - expected[i].value_or(NAN)) / scale;
      if (!(error <= allowed))
        mistakes.push_back(concat(key, " of step ", i + 1, " is ", describe(actual[i]), ", not ",
                                  describe(expected[i]), " (tolerance ", brief(allowed), ')'));
      largest = std::max(largest, error);
    }
    return largest;
  }

  bool isBuffer(const std::string &name) const {
    return std::ranges::any_of(manifest.parameters, [&](const Parameter &parameter) {
      return parameter.isBuffer && parameter.name == name;
    });
  }

  void measureFile(const fs::path &file, std::vector<Distances> &trained) {
    SafetensorsFile actual(comparison.actual / file);
    SafetensorsFile expected(comparison.expected / file);
    SafetensorsFile start(comparison.start / file);
    for (const std::string &name : expected.names()) {
      const StoredTensor &right = *expected.find(name);
      const StoredTensor *tensor = actual.find(name);
      if (!tensor || tensor->shape != right.shape) {
        mistakes.push_back(concat(file.string(), " has no ", name, ' ', formatShape(right.shape)));
      } else if (isFloat(right.elements.type) && !isBuffer(name)) {
        Distances distances = measure(tensor->elements, right.elements, start.find(name)->elements);
        distances.name = name;
        if (distances.change > 0)
          trained.push_back(distances);
      }
    }
  }

  /// Gives the error of all parameters together, relative to their change.
  double compareWeights() {
    std::vector<Distances> trained;
    for (const fs::directory_entry &entry : fs::directory_iterator(comparison.expected))
      if (entry.path().extension() == ".safetensors")
        measureFile(entry.path().filename(), trained);
    if (trained.empty()) {
      mistakes.emplace_back("no parameter has changed, so there is nothing to compare");
      return 0;
    }
    Distances all;
    for (const Distances &one : trained) {
      all.error += one.error;
      all.change += one.change;
    }
    // A gradient that is zero in theory, as that of a key's bias, is all rounding error.
    double noise = 0.02 * std::sqrt(all.change);
    for (const Distances &one : trained) {
      double change = std::sqrt(one.change);
      double allowed =
          tolerance.change * (change + noise) + tolerance.storage * std::sqrt(one.weights);
      if (!(std::sqrt(one.error) <= allowed))
        mistakes.push_back(concat("the change of ", one.name, " is off by ",
                                  brief(std::sqrt(one.error) / change), " (tolerance ",
                                  brief(allowed / change), ')'));
    }
    return std::sqrt(all.error / all.change);
  }

  const Comparison &comparison;
  const Tolerance &tolerance;
  const Manifest &manifest;
  TextList mistakes;
};

} // namespace

Tolerance toleranceOf(const Options &options) {
  Options precision = resolvePrecision(options).options;
  std::string format = precision.text("mixed_precision");
  bool hasNarrowMasters = precision.text("master_dtype") != "fp32";
  bool roundsElsewhere = hasNarrowMasters || precision.isGiven("param_dtype") ||
                         precision.isGiven("buffer_dtype") || options.flag("tf32") ||
                         options.text("reduce_dtype") != "fp32";
  Tolerance tolerance{1e-4, 1e-3, 2e-3, 0x1p-21};
  if (format == "fp8")
    tolerance = {0.02, 0.15, 0.4, 0x1p-21};
  else if (format != "no" || roundsElsewhere)
    tolerance = {0.01, 0.05, 0.1, 0x1p-21};
  if (hasNarrowMasters)
    tolerance.storage = 0x1p-7;
  else if (toText(precision.value("fp8_backend")) == "MSAMP")
    tolerance.storage = 0x1p-10;
  return tolerance;
}

Finding compareRuns(const Comparison &comparison, const Manifest &manifest) {
  return Comparer(comparison, manifest).compare();
}

} // namespace trainc::runtime
