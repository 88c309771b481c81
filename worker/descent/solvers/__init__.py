"""What is found on the factor: the exact solution, and the descent."""
