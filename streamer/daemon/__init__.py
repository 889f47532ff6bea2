"""The running process: reads, runs the model, writes, and keeps the delivery promise."""
