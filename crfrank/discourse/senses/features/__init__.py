"""The sense features. Each group is one function from an occurrence to feature names."""
