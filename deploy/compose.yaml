# Mosquitto, PostgreSQL and two aggregators, either of which may die. docs/installing.md has the steps.
# It needs ADDRESS (what nodes and browsers call this machine) and POSTGRES_PASSWORD in a file named .env beside it.
name: timberwatch

x-timberwatch: &timberwatch
  image: timberwatch
  pull_policy: never
  restart: unless-stopped
  init: true
  environment:
    TIMBERWATCH_DATABASE: postgresql://timberwatch@database/timberwatch?sslmode=disable # on a private network
    PGPASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
  networks: [default, private]

x-aggregator: &aggregator
  <<: *timberwatch
  depends_on: [broker]

services:
  database:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: timberwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [private]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, timberwatch]
      interval: 5s
      retries: 20

  # Mosquitto, with TLS, and the logins and topic rights from the database.
  broker:
    <<: *timberwatch
    build: {context: .., dockerfile: deploy/Dockerfile}
    pull_policy: build
    hostname: broker # its certificate has this name too
    command: [broker, --data, /data, --listen, 0.0.0.0, --address, "${ADDRESS:?put ADDRESS in .env}"]
    ports: ["8883:8883"]
    volumes: ["broker:/data"]
    ulimits: {nofile: 65536}
    depends_on:
      database: {condition: service_healthy}

  aggregator:
    <<: *aggregator
    command: [serve, --data, /data, --listen, 0.0.0.0, --address, "${ADDRESS}", --broker, "mqtts://broker"]
    ports: ["8000:8000"]
    volumes: ["aggregator:/data"]

  second:
    <<: *aggregator
    command: [serve, --data, /data, --listen, 0.0.0.0, --address, "${ADDRESS}", --broker, "mqtts://broker", --port, "8001"]
    ports: ["8001:8001"]
    volumes: ["second:/data"]

networks:
  private: {internal: true}

volumes:
  database:
  broker:
  aggregator:
  second:
