"""What is predicted: its checks, metrics and tables."""
