"""The two stretches of text that a connective links: rules, and a ranking of spans."""
