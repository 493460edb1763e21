"""From a posterior to the sets that are predicted."""
