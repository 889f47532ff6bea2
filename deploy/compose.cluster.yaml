# Turns the daemon into a learner, and adds three scorers:
#   docker compose -f compose.yaml -f compose.cluster.yaml up --build
services:
  streamer:
    command: [run, --role, learner]

  scorer:
    extends: {file: compose/daemon.yaml, service: daemon}
    command: [run, --role, scorer]
    deploy: {replicas: 3}
    depends_on:
      streamer: {condition: service_started}

  prometheus:
    volumes: ["./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro"]
