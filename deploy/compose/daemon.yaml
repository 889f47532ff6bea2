# What every streamer container has in common.
services:
  daemon:
    image: solhs-streamer
    pull_policy: never  # it is built here, by the service init
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      STREAMER_INPUT: kafka://kafka:19092/records
      STREAMER_OUTPUT: kafka://kafka:19092/predictions
      STREAMER_EVENTS: kafka://kafka:19092/events
      STREAMER_REJECTS: kafka://kafka:19092/rejects
      STREAMER_METRICS: 0.0.0.0:9464
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:9464/readyz")
      interval: 15s
      start_period: 1m
