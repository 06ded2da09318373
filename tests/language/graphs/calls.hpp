// The nodes of a random graph whose contents choose the code that runs.
#pragma once

#include "builder.hpp"

#include <typeinfo>

namespace graphs {

template <class Child>
struct function_pointer {
  using step = const Child* (*)(const Child&, walk&);
  Child child;
  step chosen = nullptr;

  static const Child* pass(const Child& given, walk& /*way*/) { return &given; }
  static const Child* sometimes(const Child& given, walk& way) { return way.coin() ? &given : nullptr; }
  static const Child* marked(const Child& given, walk& way) { return way.mix(77), &given; }

  void grow(builder& from) {
    child.grow(from);
    chosen = std::array<step, 4>{nullptr, pass, sometimes, marked}[from.below(4)];
  }
  void visit(walk& way) const {
    way.mix(chosen == &sometimes);
    const step called = chosen != nullptr && way.pick(4) != 0 ? chosen : &marked;
    if (const Child* const found = called(child, way)) found->visit(way);
  }
};

// The std::function is empty, or holds a function pointer, a closure in its own bytes, or one on the heap.
template <class Child>
struct erased_function {
  Child* target = nullptr;
  std::function<const Child*(walk&)> find;

  static const Child* nothing(walk& way) { return way.mix(5), nullptr; }

  void grow(builder& from) {
    from.renew(target);
    const std::size_t choice = from.below(8);
    if (choice < 2) {
      find = choice == 0 ? nullptr : &nothing;
    } else if (choice < 5) {
      find = [child = target, salt = from.number()](walk& way) { return way.mix(salt), child; };
    } else {
      find = [child = target, salts = std::vector{from.number(), from.number()}](walk& way) {
        return way.mix(salts[way.pick(salts.size())]), child;
      };
    }
  }
  void visit(walk& way) const {
    if (const Child* const found = find ? find(way) : nullptr) way.follow(*found);
  }
};

// Style 0 goes through a pointer to a data member. Style 1 adds a pointer to a method, which may be virtual,
// or belong to a base that does not start the object.
template <class Child, int Style>
struct member_pointers {
  struct front {
    u64 salt = 0;
    virtual ~front() = default;
    virtual u64 changed(u64 value) const { return value + salt; }
  };
  struct back {
    u32 factor = 0;
    u64 scaled(u64 value) const { return value * factor; }
  };
  struct object : front, back {
    Child left;
    Child right;
    u64 changed(u64 value) const override { return value ^ this->salt; }
    u64 reduced(u64 value) const { return value - this->salt; }
  };
  using method = u64 (object::*)(u64) const;

  object held;
  Child object::* side = nullptr;
  std::array<method, 2> methods{};

  void grow(builder& from) {
    held.salt = from.number();
    held.factor = from.number<u32>();
    held.left.grow(from);
    held.right.grow(from);
    side = from.one_in(2) ? &object::left : &object::right;
    for (method& next : methods)
      next = std::array<method, 3>{&front::changed, &back::scaled, &object::reduced}[from.below(3)];
  }
  void visit(walk& way) const {
    if constexpr (Style == 1) {
      const method called = methods[way.pick(2)];
      way.mix(called == &object::reduced);
      // g++ 12's -fsanitize=vptr wrongly rejects this call when the method is back's. Clang's accepts it.
      way.mix((held.*called)(way.pick(1000)));
    }
    (held.*side).visit(way);
  }
};

// The children are visited inside the virtual calls, so those calls nest.
template <class First, class Second>
struct virtual_calls {
  struct base {
    virtual ~base() = default;
    virtual void grow(builder& /*from*/) {}
    virtual void visit(walk& way) const { way.note(this); }
  };
  template <class Child, int Mark>
  struct derived final : base {
    Child child;
    void grow(builder& from) override { child.grow(from); }
    void visit(walk& way) const override {
      way.mix(Mark);
      child.visit(way);
    }
  };
  std::vector<std::unique_ptr<base>> objects;

  static std::unique_ptr<base> make(builder& from) {
    if (from.one_in(6)) return std::make_unique<base>();
    if (from.one_in(2)) return std::make_unique<derived<First, 1>>();
    return std::make_unique<derived<Second, 2>>();
  }
  void grow(builder& from) {
    if (objects.empty() || from.one_in(3)) objects.resize(1 + from.count());
    for (auto& object : objects) {
      if (!object || from.one_in(3)) object = make(from);
      object->grow(from);
    }
  }
  void visit(walk& way) const { objects[way.pick(objects.size())]->visit(way); }
};

// A virtual base is shared by two others. Style 0 calls through thunks, style 1 casts down and across, and
// style 2 asks for the whole object and its type.
template <class Child, int Style>
struct diamond {
  struct top {
    u64 salt = 0;
    virtual ~top() = default;
    virtual const Child* find(walk& way) const = 0;
  };
  struct left : virtual top {
    u32 on_left = 0;
    const Child* find(walk& way) const override { return way.mix(on_left), nullptr; }
  };
  struct right : virtual top {
    i16 on_right = 0;
    virtual u64 weight() const { return this->salt + 1; }
  };
  struct only_right : right {
    const Child* find(walk& way) const override { return way.mix(this->on_right), nullptr; }
  };
  struct bottom final : left, right {
    Child child;
    const Child* find(walk& way) const override { return way.mix(this->on_left), &child; }
    u64 weight() const override { return this->salt * this->on_left; }
  };
  std::array<const top*, 4> tops{};
  const right* side = nullptr;

  template <class Object>
  static Object* make(builder& from) {
    Object* const made = from.make<Object>();
    made->salt = from.number();
    if constexpr (std::is_base_of_v<left, Object>) made->on_left = from.number<u32>();
    if constexpr (std::is_base_of_v<right, Object>) made->on_right = from.number<i16>();
    return made;
  }
  void grow(builder& from) {
    bottom* const whole = make<bottom>(from);
    whole->child.grow(from);
    const right* const half = make<only_right>(from);
    tops = {whole, half, make<left>(from), whole};
    std::swap(tops[0], tops[from.below(tops.size())]);
    side = from.one_in(2) ? whole : half;
  }
  void visit(walk& way) const {
    if (const Child* const found = find(way, tops[way.pick(tops.size())])) way.follow(*found);
  }

  const Child* find(walk& way, const top* object) const {
    if constexpr (Style == 0) {
      way.mix(side->weight() + side->salt);
      way.mix(object == side);
      return object->find(way);
    } else if constexpr (Style == 1) {
      if (const auto* const across = dynamic_cast<const left*>(side)) way.mix(across->on_left);
      const auto* const down = dynamic_cast<const right*>(object);
      way.note(down);
      if (down != nullptr) way.mix(down->on_right);
    } else {
      way.note(dynamic_cast<const void*>(object));
      way.mix(typeid(*object) == typeid(left));
    }
    const auto* const whole = dynamic_cast<const bottom*>(object);
    return whole == nullptr ? nullptr : &whole->child;
  }
};

// This base reads bytes outside itself, both before its start and after its end.
template <class Derived>
struct static_base {
  u8 own = 0;

  void visit(walk& way) const {
    const auto& whole = static_cast<const Derived&>(*this);
    way.mix(whole.value + own);
    whole.child.visit(way);
  }
};

struct earlier_base {
  u64 value = 0;
};

template <class Child>
struct crtp : earlier_base, static_base<crtp<Child>> {
  Child child;

  void grow(builder& from) {
    value = from.number();
    this->own = from.number<u8>();
    child.grow(from);
  }
};

}  // namespace graphs
