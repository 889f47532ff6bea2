"""Where records come from and where results go: files, pipes and Kafka."""
