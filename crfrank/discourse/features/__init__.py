"""What the features of identification and of senses have in common."""
