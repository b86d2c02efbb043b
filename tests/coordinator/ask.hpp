#pragma once

#include <future>

#include "coordinator/store/store.hpp"

namespace millrace::store {

inline void run_at_once(const std::function<void()>& callback) { callback(); }

/// Makes a call, and waits for its answer.
template <class Answer, class Object, class Owner, class... Parameters, class... Arguments>
Answer ask(Object& store, void (Owner::*call)(Parameters...), Arguments... arguments) {
    const auto answer = std::make_shared<std::promise<std::variant<Failure, Answer>>>();
    (*store.*call)(arguments..., [answer](auto given) { answer->set_value(std::move(given)); });
    auto given = answer->get_future().get();
    if (const auto* failure = std::get_if<Failure>(&given)) failure->raise();
    return std::get<Answer>(std::move(given));
}

}  // namespace millrace::store
