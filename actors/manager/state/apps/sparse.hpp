#pragma once

#include <memory>

namespace heddle::manager {

// A part of a row that most rows leave empty. It takes only a pointer's room until it is edited.
template <class T>
class Sparse {
public:
  const T& operator*() const {
    static const T kEmpty{};
    return value_ ? *value_ : kEmpty;
  }
  const T* operator->() const { return &**this; }

  T& edit() {
    if (!value_) {
      value_ = std::make_unique<T>();
    }
    return *value_;
  }
  void clear() { value_.reset(); }

private:
  std::unique_ptr<T> value_;
};

}  // namespace heddle::manager
