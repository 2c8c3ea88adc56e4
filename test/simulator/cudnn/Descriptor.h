// A descriptor of cuDNN's back end: typed attributes, which are set, finalized, and then read.
#pragma once

#include <cudnn.h>

#include <cstring>
#include <map>
#include <memory>
#include <vector>

namespace trainc::simulator::cudnn {

struct Plan;

class Descriptor {
public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t kind);

  /// The handles that the caller holds. Using any other is a violation.
  static cudnnBackendDescriptor_t create(cudnnBackendDescriptorType_t kind);
  static Descriptor &of(cudnnBackendDescriptor_t handle);
  static void destroy(cudnnBackendDescriptor_t handle);

  /// As the caller sees them. A descriptor is copied both ways.
  void set(Name name, Type type, int64_t count, const void *elements);
  void get(Name name, Type type, int64_t capacity, int64_t *count, void *elements) const;
  void finalize();
  void requireFinalized(cudnnBackendDescriptorType_t expected) const;

  cudnnBackendDescriptorType_t kind() const { return descriptorKind; }
  bool has(Name name) const { return attributes.contains(name); }

  template <typename Element>
  std::vector<Element> list(Name name) const {
    const std::vector<std::byte> &bytes = attributes.at(name).bytes;
    std::vector<Element> elements(bytes.size() / sizeof(Element));
    std::memcpy(static_cast<void *>(elements.data()), bytes.data(), bytes.size());
    return elements;
  }
  template <typename Element>
  Element value(Name name) const {
    return list<Element>(name).at(0);
  }
  bool flag(Name name) const { return has(name) && value<char>(name); }
  const std::vector<std::shared_ptr<const Descriptor>> &children(Name name) const {
    return attributes.at(name).children;
  }
  const Descriptor &child(Name name) const { return *children(name).at(0); }

  /// Sets what the library works out.
  template <typename Element>
  void provide(Name name, Type type, const std::vector<Element> &elements) {
    const auto *bytes = reinterpret_cast<const std::byte *>(elements.data());
    attributes[name] = {type, {bytes, bytes + elements.size() * sizeof(Element)}, {}};
  }
  void provideChildren(Name name, const std::vector<Descriptor> &descriptors);

  /// Of a finalized execution plan.
  std::shared_ptr<Plan> plan;

private:
  struct Attribute {
    Type type;
    std::vector<std::byte> bytes;
    std::vector<std::shared_ptr<const Descriptor>> children;

    int64_t size() const;
  };

  cudnnBackendDescriptorType_t descriptorKind;
  bool finalized = false;
  std::map<Name, Attribute> attributes;
};

} // namespace trainc::simulator::cudnn
