#include "actors/codec/decode.hpp"

#include <algorithm>
#include <deque>

#include <capnp/dynamic.h>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

constexpr int kNestingLimit = 16;

// What a pointer must lead to, read from the schema once. Walking each message with the library's
// DynamicStruct makes decoding five times as slow.
struct Shape;

struct Slot {
  unsigned pointer;
  const Shape* shape;
  std::vector<std::pair<unsigned, uint16_t>> when;  // The offset and value of each union's tag.
};

struct Shape {
  capnp::Type type;
  const Shape* element = nullptr;
  std::vector<Slot> slots{};
  // The slots of the struct's own union, by the value of the tag at `tagAt`.
  unsigned tagAt = 0;
  std::vector<std::vector<Slot>> choices{};
};

const Shape& shapeOf(capnp::Type type);

void addSlots(capnp::StructSchema schema, const std::vector<std::pair<unsigned, uint16_t>>& outer,
              std::vector<Slot>& slots) {
  for (const auto field : schema.getFields()) {
    auto when = outer;
    const auto proto = field.getProto();
    if (proto.getDiscriminantValue() != capnp::schema::Field::NO_DISCRIMINANT) {
      when.emplace_back(schema.getProto().getStruct().getDiscriminantOffset(),
                        proto.getDiscriminantValue());
    }
    const auto type = field.getType();
    if (proto.isGroup()) {
      addSlots(type.asStruct(), when, slots);
    } else if (type.isStruct() || type.isList() || type.isText() || type.isData()) {
      slots.push_back({proto.getSlot().getOffset(), &shapeOf(type), when});
    }
  }
}

const Shape& shapeOf(capnp::Type type) {
  thread_local std::deque<Shape> known;
  if (const auto found = std::ranges::find(known, type, &Shape::type); found != known.end()) {
    return *found;
  }
  Shape& shape = known.emplace_back(Shape{type});
  if (type.isStruct()) {
    std::vector<Slot> slots;
    addSlots(type.asStruct(), {}, slots);
    const auto layout = type.asStruct().getProto().getStruct();
    shape.tagAt = layout.getDiscriminantOffset();
    shape.choices.resize(layout.getDiscriminantCount());
    for (const Slot& slot : slots) {
      const bool chosen =
          !shape.choices.empty() && !slot.when.empty() && slot.when[0].first == shape.tagAt;
      (chosen ? shape.choices[slot.when[0].second] : shape.slots).push_back(slot);
    }
  } else if (type.isList()) {
    shape.element = &shapeOf(type.asList().getElementType());
  }
  return shape;
}

void checkPointer(capnp::AnyPointer::Reader pointer, const Shape& shape);

void checkText(capnp::Text::Reader text) {
  if (view(text).find('\0') != std::string_view::npos) {
    throw Error("malformed message: a text holds a zero byte");
  }
}

void checkStruct(capnp::AnyStruct::Reader value, const Shape& shape) {
  const auto data = value.getDataSection();
  const auto pointers = value.getPointerSection();
  // A tag is 16 little-endian bits. One beyond the end of a short struct is zero.
  const auto tagAt = [&](size_t place) -> size_t {
    return (2 * place) + 1 < data.size() ? data[2 * place] | data[(2 * place) + 1] << 8 : 0;
  };
  const auto holds = [&](const auto& tag) { return tagAt(tag.first) == tag.second; };
  const auto checkAll = [&](const std::vector<Slot>& slots) {
    for (const Slot& slot : slots) {
      if (slot.pointer < pointers.size() && std::ranges::all_of(slot.when, holds)) {
        checkPointer(pointers[slot.pointer], *slot.shape);
      }
    }
  };
  checkAll(shape.slots);
  if (const size_t tag = tagAt(shape.tagAt); tag < shape.choices.size()) {
    checkAll(shape.choices[tag]);
  }
}

void checkList(capnp::AnyPointer::Reader pointer, const Shape& shape) {
  const auto list = pointer.getAs<capnp::DynamicList>(shape.type.asList());
  const Shape& element = *shape.element;
  if (element.type.isStruct()) {
    for (const auto item : pointer.getAs<capnp::AnyList>().as<capnp::List<capnp::AnyStruct>>()) {
      checkStruct(item, element);
    }
  } else if (element.type.isText()) {
    for (const auto text : list.as<capnp::List<capnp::Text>>()) {
      checkText(text);
    }
  } else if (element.type.isList() || element.type.isData()) {
    throw std::logic_error("no schema may have a list of lists or of data");
  }
}

void checkPointer(capnp::AnyPointer::Reader pointer, const Shape& shape) {
  if (pointer.isNull()) {
    return;
  }
  if (shape.type.isStruct()) {
    checkStruct(pointer.getAs<capnp::AnyStruct>(), shape);
  } else if (shape.type.isList()) {
    checkList(pointer, shape);
  } else if (shape.type.isText()) {
    checkText(pointer.getAs<capnp::Text>());
  } else {
    pointer.getAs<capnp::Data>();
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
  // Room to check and to copy it, so pointers that overlap cannot make a small message large.
  const capnp::ReaderOptions options{6 * segment.size() + 8, kNestingLimit};
  try {
    capnp::SegmentArrayMessageReader reader(kj::arrayPtr(&segment, 1), options);
    const auto root = reader.getRoot<capnp::AnyPointer>();
    if (root.targetSize().wordCount > segment.size()) {
      throw Error("malformed message: its parts overlap");
    }
    checkPointer(root, shapeOf(schema));
    use(root);
  } catch (const kj::Exception&) {
    throw Error("malformed message: not valid Cap'n Proto of the expected type");
  }
}

}  // namespace heddle
