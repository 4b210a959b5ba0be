"""What following the recommended drops costs a model."""
