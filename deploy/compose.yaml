# One campaign on one machine. deploy/README.md lists the variables.
name: statewalk

x-confined: &confined
  user: "65532:65532"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Longer than a stage's --drain-timeout.
  stop_grace_period: 30s
  logging:
    driver: local

x-environment: &environment
  STATEWALK_NATS: nats://statewalk:${NATS_PASSWORD:?set it in deploy/.env, to letters and digits}@nats:4222
  STATEWALK_CAMPAIGN: ${CAMPAIGN:-demo}
  STATEWALK_LISTEN: 0.0.0.0:9464

x-stage: &stage
  <<: *confined
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    target: services
  environment: *environment
  networks: [bus]
  # This also stops NATS last, so that the stages can drain.
  depends_on:
    nats:
      condition: service_healthy

x-sandbox: &sandbox
  <<: *stage
  build:
    context: ${TARGET_CONTEXT:-..}
    dockerfile: ${TARGET_DOCKERFILE:-deploy/Dockerfile}
  security_opt:
    - no-new-privileges:true
    # The default profile forbids new namespaces.
    - seccomp=./seccomp.json
    # The default profile forbids mounts, even in the sandbox's own namespace.
    - apparmor=unconfined
    # The kernel mounts no new /proc while parts of the old one are masked.
    - systempaths=unconfined

services:
  nats:
    <<: *confined
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: nats
    entrypoint: [nats-server]
    command: --config /etc/statewalk/nats.conf --addr 0.0.0.0 --http_port 8222 --store_dir /data
    environment:
      NATS_QUOTED_PASSWORD: '"${NATS_PASSWORD:?set it in deploy/.env, to letters and digits}"'
    volumes:
      - ./config:/etc/statewalk:ro
      - nats:/data
    networks: [bus, published]
    ports: ["127.0.0.1:${NATS_PORT:-4222}:4222"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://nats:8222/healthz"]
      interval: 5s
      start_period: 5m

  clickhouse:
    <<: *confined
    image: clickhouse/clickhouse-server:26.7
    user: "101:101"
    entrypoint: [clickhouse-server]
    command: --config-file=/etc/statewalk/clickhouse.xml
    environment:
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?set it in deploy/.env, to letters and digits}
      CLICKHOUSE_LISTEN: 0.0.0.0
      CLICKHOUSE_PORT: "9000"
      CLICKHOUSE_DATA: /var/lib/clickhouse/
      CLICKHOUSE_WATCHDOG_ENABLE: "0"
    volumes:
      - ./config:/etc/statewalk:ro
      - clickhouse:/var/lib/clickhouse
    tmpfs: [/tmp]
    ulimits:
      nofile: 262144
    networks: [archive, published]
    ports: ["127.0.0.1:${CLICKHOUSE_PORT:-9000}:9000"]

  scheduler:
    <<: *stage
    command: scheduler

  analyzer:
    <<: *stage
    command: analyzer

  archiver:
    <<: *stage
    command: archiver
    environment:
      <<: *environment
      STATEWALK_CLICKHOUSE: clickhouse://statewalk:${CLICKHOUSE_PASSWORD:?set it in deploy/.env, to letters and digits}@clickhouse:9000/statewalk
    networks: [bus, archive]
    depends_on:
      nats:
        condition: service_healthy
      clickhouse:
        condition: service_started

  executor:
    <<: *sandbox
    command: executor ${SERVER_FLAGS:-} -- ${SERVER:-./server}

  submit:
    <<: *sandbox
    command: submit -i seeds -x dictionary ${SUBMIT_FLAGS:-} ${SERVER_FLAGS:-} -- ${SERVER:-./server}
    restart: "no"

networks:
  bus:
    internal: true
  archive:
    internal: true
  # Ports cannot be published from an internal network.
  published: {}

volumes:
  nats: {}
  clickhouse: {}
