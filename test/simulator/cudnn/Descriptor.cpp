#include "test/simulator/cudnn/Descriptor.h"

#include "test/simulator/Device.h"

#include <algorithm>
#include <bit>
#include <mutex>

namespace trainc::simulator::cudnn {
namespace {

/// An attribute that the caller may set.
struct Field {
  Descriptor::Name name;
  Descriptor::Type type;
  bool required = true;
};

constexpr bool optional = false;
constexpr Descriptor::Type nested = CUDNN_TYPE_BACKEND_DESCRIPTOR;

const std::vector<Field> &fieldsOf(cudnnBackendDescriptorType_t kind) {
  static const auto &fields = *new std::map<cudnnBackendDescriptorType_t, std::vector<Field>>{
      {CUDNN_BACKEND_TENSOR_DESCRIPTOR,
       {{CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64},
        {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE},
        {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64},
        {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64},
        {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64},
        {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, optional},
        {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, optional}}},
      {CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
       {{CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE},
        {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE},
        {CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, optional}}},
      {CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, nested},
        {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, nested},
        {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, nested, optional},
        {CUDNN_ATTR_OPERATION_POINTWISE_TDESC, nested, optional},
        {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, nested},
        {CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, CUDNN_TYPE_FLOAT, optional},
        {CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, optional}}},
      {CUDNN_BACKEND_MATMUL_DESCRIPTOR,
       {{CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE},
        {CUDNN_ATTR_MATMUL_PADDING_VALUE, CUDNN_TYPE_DOUBLE, optional}}},
      {CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATION_MATMUL_DESC, nested},
        {CUDNN_ATTR_OPERATION_MATMUL_ADESC, nested},
        {CUDNN_ATTR_OPERATION_MATMUL_BDESC, nested},
        {CUDNN_ATTR_OPERATION_MATMUL_CDESC, nested}}},
      {CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
       {{CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE},
        {CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE},
        {CUDNN_ATTR_REDUCTION_IS_DETERMINISTIC, CUDNN_TYPE_BOOLEAN, optional}}},
      {CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATION_REDUCTION_DESC, nested},
        {CUDNN_ATTR_OPERATION_REDUCTION_XDESC, nested},
        {CUDNN_ATTR_OPERATION_REDUCTION_YDESC, nested}}},
      {CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATION_RESHAPE_XDESC, nested},
        {CUDNN_ATTR_OPERATION_RESHAPE_YDESC, nested}}},
      {CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, nested},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, nested},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, nested},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, nested},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC, nested, optional},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, nested, optional}}},
      {CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATIONGRAPH_OPS, nested},
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE}}},
      {CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
       {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, nested},
        {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE}}},
      {CUDNN_BACKEND_ENGINE_DESCRIPTOR,
       {{CUDNN_ATTR_ENGINE_OPERATION_GRAPH, nested},
        {CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64}}},
      {CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
       {{CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE},
        {CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64}}},
      {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
       {{CUDNN_ATTR_ENGINECFG_ENGINE, nested},
        {CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, nested, optional}}},
      {CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
       {{CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, nested},
        {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, optional}}},
      {CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
       {{CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64},
        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR},
        {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR}}},
  };
  auto found = fields.find(kind);
  if (found == fields.end())
    violation("not-simulated", "cuDNN's descriptor type " + std::to_string(kind));
  return found->second;
}

size_t sizeOf(Descriptor::Type type) {
  switch (type) {
  case CUDNN_TYPE_BOOLEAN:
    return 1;
  case CUDNN_TYPE_INT64:
  case CUDNN_TYPE_DOUBLE:
  case CUDNN_TYPE_HANDLE:
  case CUDNN_TYPE_VOID_PTR:
    return 8;
  default:
    return 4;
  }
}

void require(bool holds, Descriptor::Name name, const std::string &complaint) {
  if (!holds)
    violation("cudnn-descriptor", "attribute " + std::to_string(name) + " " + complaint);
}

/// A handle is a number that is never given out again.
struct Registry {
  std::mutex mutex;
  uintptr_t created = 0;
  std::map<cudnnBackendDescriptor_t, Descriptor> live;
};

Registry &registry() {
  static auto *instance = new Registry;
  return *instance;
}

} // namespace

Descriptor::Descriptor(cudnnBackendDescriptorType_t kind) : descriptorKind(kind) {}

cudnnBackendDescriptor_t Descriptor::create(cudnnBackendDescriptorType_t kind) {
  std::lock_guard lock(registry().mutex);
  auto *handle = std::bit_cast<cudnnBackendDescriptor_t>(++registry().created);
  registry().live.emplace(handle, kind);
  return handle;
}

Descriptor &Descriptor::of(cudnnBackendDescriptor_t handle) {
  std::lock_guard lock(registry().mutex);
  auto found = registry().live.find(handle);
  if (found == registry().live.end())
    violation("cudnn-descriptor", "a descriptor is null, or has been destroyed");
  return found->second;
}

void Descriptor::destroy(cudnnBackendDescriptor_t handle) {
  if (handle)
    of(handle);
  std::lock_guard lock(registry().mutex);
  registry().live.erase(handle);
}

void Descriptor::set(Name name, Type type, int64_t count, const void *elements) {
  const std::vector<Field> &fields = fieldsOf(kind());
  auto field = std::ranges::find(fields, name, &Field::name);
  if (field == fields.end())
    violation("not-simulated", "cuDNN's attribute " + std::to_string(name) +
                                   " of descriptor type " + std::to_string(kind()));
  require(!finalized, name, "is set after finalizing");
  require(type == field->type, name, "is given another type than its own");
  require(count > 0 ? elements != nullptr : count == 0 && !field->required, name,
          "is given no elements");

  Attribute attribute{type, {}, {}};
  if (type == nested) {
    for (int64_t i = 0; i < count; ++i) {
      const Descriptor &part = of(static_cast<const cudnnBackendDescriptor_t *>(elements)[i]);
      require(part.finalized, name, "is given a descriptor that is not finalized");
      attribute.children.push_back(std::make_shared<Descriptor>(part));
    }
  } else {
    const auto *bytes = static_cast<const std::byte *>(elements);
    attribute.bytes.assign(bytes, bytes + count * sizeOf(type));
  }
  attributes[name] = std::move(attribute);
}

void Descriptor::get(Name name, Type type, int64_t capacity, int64_t *count, void *elements) const {
  require(finalized, name, "is read before finalizing");
  if (!has(name))
    violation("not-simulated", "reading cuDNN's attribute " + std::to_string(name));
  const Attribute &attribute = attributes.at(name);
  require(type == attribute.type, name, "is read as another type than its own");

  int64_t size = attribute.size();
  int64_t copied = elements ? std::min(size, capacity) : 0;
  if (count)
    *count = elements && capacity ? copied : size;
  if (type != nested) {
    std::copy_n(attribute.bytes.data(), copied * sizeOf(type), static_cast<std::byte *>(elements));
    return;
  }
  for (int64_t i = 0; i < copied; ++i) {
    Descriptor &target = of(static_cast<cudnnBackendDescriptor_t *>(elements)[i]);
    require(target.kind() == attribute.children[i]->kind(), name,
            "is read into a descriptor of another type");
    target = *attribute.children[i];
  }
}

void Descriptor::finalize() {
  for (const Field &field : fieldsOf(kind()))
    require(!field.required || has(field.name), field.name, "is not set before finalizing");
  finalized = true;
}

void Descriptor::requireFinalized(cudnnBackendDescriptorType_t expected) const {
  if (!finalized || kind() != expected)
    violation("cudnn-descriptor",
              "a finalized descriptor of type " + std::to_string(expected) + " is expected");
}

int64_t Descriptor::Attribute::size() const {
  return type == nested ? children.size() : bytes.size() / sizeOf(type);
}

void Descriptor::provideChildren(Name name, const std::vector<Descriptor> &descriptors) {
  Attribute &attribute = attributes[name] = {nested, {}, {}};
  for (const Descriptor &descriptor : descriptors)
    attribute.children.push_back(std::make_shared<Descriptor>(descriptor));
}

} // namespace trainc::simulator::cudnn
