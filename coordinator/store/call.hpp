#pragma once

#include "coordinator/store/database.hpp"
#include "coordinator/store/store.hpp"

namespace millrace::store {

/// A call of a store, on its way to the thread that has the database.
struct Call {
    /// What to run on the coordinator's thread.
    using Answer = std::function<void()>;

    template <class Result, class Work>
    Call(const Then<Result>& then, Work compute)
        : work([then, compute = std::move(compute)](Database& database) -> Answer {
              if constexpr (std::is_same_v<Result, Nothing>) {
                  compute(database);
                  return [then] { then(Nothing{}); };
              } else {
                  return [then, result = compute(database)]() mutable { then(std::move(result)); };
              }
          }),
          fail([then](Failure failure) -> Answer { return [then, failure = std::move(failure)] { then(failure); }; }) {}

    std::function<Answer(Database&)> work;
    std::function<Answer(Failure)> fail;
};

}  // namespace millrace::store
