# One daemon with Kafka, Prometheus, Alertmanager and Grafana:  docker compose up --build
# Every port is on loopback. docs/deploy.md lists them.
name: streamer

services:
  kafka:
    image: apache/kafka:4.2.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: HOST://0.0.0.0:9092,INSIDE://kafka:19092,CONTROLLER://kafka:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 2m

  # Makes the topics and the console's token, if they are missing.
  init:
    extends: {file: compose/daemon.yaml, service: daemon}
    build: {context: .., dockerfile: deploy/Dockerfile}
    pull_policy: build
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}
    volumes: ["state:/var/lib/streamer"]
    entrypoint: [sh, -ec]
    command:
      - |
        umask 077
        [ -s console-token ] || python -c 'import secrets; print(secrets.token_hex(16))' >console-token
        streamer kafka init

  streamer:
    extends: {file: compose/daemon.yaml, service: daemon}
    depends_on:
      init: {condition: service_completed_successfully}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["state:/var/lib/streamer"]
    environment:
      STREAMER_CONSOLE: 0.0.0.0:8080
      STREAMER_CONSOLE_URL: http://localhost:8080
      STREAMER_CONSOLE_TOKEN_FILE: /var/lib/streamer/console-token

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./alertmanager/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/var/lib/grafana/dashboards:ro
    environment:
      # Anyone on this machine may look, and there is no administrator with a known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/streamer.json

volumes:
  alertmanager:
  kafka:
  prometheus:
  state:
