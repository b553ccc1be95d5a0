#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns from the enclosing function if the absl::Status is an error.
#define FLEETLOC_RETURN_IF_ERROR(expression)                                                     \
  do {                                                                                           \
    if (absl::Status failure_status = (expression); !failure_status.ok()) return failure_status; \
  } while (false)

// Assigns the value of an absl::StatusOr to `target`, which may be a declaration, or returns its
// error.
#define FLEETLOC_ASSIGN_OR_RETURN(target, expression) \
  FLEETLOC_ASSIGN_VIA(FLEETLOC_CONCAT(result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot be put in parentheses.
#define FLEETLOC_ASSIGN_VIA(result, target, expression) \
  auto result = (expression);                           \
  if (!result.ok()) return std::move(result).status();  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define FLEETLOC_CONCAT(a, b) FLEETLOC_CONCAT_EXPANDED(a, b)
#define FLEETLOC_CONCAT_EXPANDED(a, b) a##b
