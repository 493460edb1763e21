"""Fine-tuning an encoder for the rankers that read it. This needs torch."""
