"""Running models on data: predictions, explanations, cross-validation and what builds on it."""
