#include "actors/model/decode.hpp"

#include <capnp/dynamic.h>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

constexpr int kNestingLimit = 16;

void visit(const capnp::DynamicValue::Reader& value);

void visitField(capnp::DynamicStruct::Reader parent, capnp::StructSchema::Field field) {
  const auto type = field.getType();
  if ((type.isStruct() || type.isList() || type.isText() || type.isData()) && parent.has(field)) {
    visit(parent.get(field));
  }
}

void visit(const capnp::DynamicValue::Reader& value) {
  if (value.getType() == capnp::DynamicValue::STRUCT) {
    const auto fields = value.as<capnp::DynamicStruct>();
    for (const auto field : fields.getSchema().getNonUnionFields()) {
      visitField(fields, field);
    }
    KJ_IF_MAYBE (field, fields.which()) {
      visitField(fields, *field);
    }
  } else if (value.getType() == capnp::DynamicValue::LIST) {
    for (const auto& element : value.as<capnp::DynamicList>()) {
      visit(element);
    }
  } else if (value.getType() == capnp::DynamicValue::TEXT &&
             view(value.as<capnp::Text>()).find('\0') != std::string_view::npos) {
    throw Error("malformed message: a text holds a zero byte");
  }
}

}  // namespace

void decodeSegment(std::string_view bytes, capnp::StructSchema schema,
                   const std::function<void(capnp::AnyPointer::Reader)>& use) {
  if (bytes.empty() || bytes.size() % sizeof(capnp::word) != 0) {
    throw Error("malformed message: {} bytes is not a whole number of words", bytes.size());
  }
  auto aligned = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));
  std::memcpy(aligned.asBytes().begin(), bytes.data(), bytes.size());
  const kj::ArrayPtr<const capnp::word> segment = aligned;
  // Room for one walk and one copy, so pointers that overlap cannot make a small message large.
  const capnp::ReaderOptions options{3 * segment.size() + 8, kNestingLimit};
  try {
    capnp::SegmentArrayMessageReader reader(kj::arrayPtr(&segment, 1), options);
    const auto root = reader.getRoot<capnp::AnyPointer>();
    if (root.targetSize().wordCount > segment.size()) {
      throw Error("malformed message: its parts overlap");
    }
    visit(root.getAs<capnp::DynamicStruct>(schema));
    use(root);
  } catch (const kj::Exception&) {
    throw Error("malformed message: not valid Cap'n Proto of the expected type");
  }
}

}  // namespace heddle
