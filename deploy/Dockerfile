# An aggregator, its broker or a node. From the repository's root: docker build -f deploy/Dockerfile -t timberwatch .
FROM python:3.14-slim-trixie AS build
COPY . /source
RUN python -m venv /opt/timberwatch \
    && /opt/timberwatch/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.14-slim-trixie
RUN apt-get update \
    && apt-get install --yes --no-install-recommends mosquitto \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --user-group timberwatch \
    && install -d -o timberwatch -g timberwatch -m 700 /data
COPY --from=build /opt/timberwatch /opt/timberwatch
ENV PATH=/opt/timberwatch/bin:$PATH
USER timberwatch
VOLUME /data
EXPOSE 8000 8883
ENTRYPOINT ["timberwatch"]
CMD ["serve", "--data", "/data", "--listen", "0.0.0.0"]
