# From the repository's root:  docker build -f deploy/Dockerfile -t solhs-streamer .

FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
WORKDIR /src
COPY LICENSE MANIFEST.in README.md pyproject.toml setup.py ./
COPY core_ext core_ext
COPY streamer streamer
RUN python -m venv --without-pip /opt/streamer
RUN python -m pip --python /opt/streamer/bin/python install --no-cache-dir ".[confluent]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin streamer \
    && install --directory --owner streamer --group streamer --mode 700 /var/lib/streamer
COPY --from=build /opt/streamer /opt/streamer
ENV PATH=/opt/streamer/bin:$PATH \
    STREAMER_STATE=/var/lib/streamer/state
# By number, so that Kubernetes can see that it is not root.
USER 10001:10001
WORKDIR /var/lib/streamer
EXPOSE 8080 9464
ENTRYPOINT ["streamer"]
CMD ["run"]
