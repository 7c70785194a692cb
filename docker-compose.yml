# The same processes as `make up`. Put the four secrets in .env first: docs/operations.md shows how.
# The profiles nats, history and search add those systems. For the first two, also put in .env:
#   NATS_URL=nats://nats:4222
#   HISTORY_URL=http://questdb:9000 and HISTORY_SERVER=questdb
name: mileage

x-settings: &settings
  KAFKA_BOOTSTRAP_SERVERS: kafka:9092
  REDIS_HOST: redis
  REDIS_PASSWORD: ${REDIS_PASSWORD:?set it in .env}
  MILEAGE_DATABASE_URL: mysql+pymysql://mileage:${MYSQL_PASSWORD:?set it in .env}@mysql:3306/mileage
  MILEAGE_METRICS_ADDRESS: 0.0.0.0  # no port is published, so only this network reaches it
  MILEAGE_METRICS_PORT: 9464
  MILEAGE_TOPICS_FILE: ${MILEAGE_TOPICS_FILE:-/home/mileage/config/topics.toml}

x-process: &process
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  env_file: [{path: .env, required: false}]
  environment: *settings
  volumes: ["${MILEAGE_CONFIG_FOLDER:-./deploy/config}:/home/mileage/config:ro"]
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
    mysql: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz')"]

services:
  bridge:
    <<: *process
    command: mileage bridge

  worker:
    <<: *process
    command: mileage worker

  beat:
    <<: *process
    command: mileage beat
    healthcheck: {disable: true}

  flower:
    <<: *process
    command: mileage flower --host 0.0.0.0
    environment:
      <<: *settings
      FLOWER_BASIC_AUTH: ${FLOWER_BASIC_AUTH:?set it in .env as user:password}
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')"]

  gateway:
    <<: *process
    command: mileage gateway --host 0.0.0.0 --jt808-udp-port 6808
    ports:
      - ${GATEWAY_BIND:-127.0.0.1}:6808:6808
      - ${GATEWAY_BIND:-127.0.0.1}:6808:6808/udp
      - ${GATEWAY_BIND:-127.0.0.1}:6960:6960
    ulimits: {nofile: 65536}

  latest:
    <<: *process
    command: mileage latest

  relay:
    <<: *process
    command: mileage relay
    profiles: [nats]

  history:
    <<: *process
    command: mileage history
    profiles: [history]

  enrich:
    <<: *process
    command: mileage enrich
    profiles: [search]

  index:
    <<: *process
    command: mileage index
    environment:
      <<: *settings
      SEARCH_URL: ${SEARCH_URL:-http://opensearch:9200}
    profiles: [search]

  web:
    <<: *process
    command: mileage serve --host 0.0.0.0
    environment:
      <<: *settings
      MILEAGE_WEB_TOKEN: ${MILEAGE_WEB_TOKEN:?set it in .env}
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093,OUTSIDE://:9094
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092,OUTSIDE://${KAFKA_OUTSIDE_HOST:-127.0.0.1}:9094
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,OUTSIDE:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["${KAFKA_OUTSIDE_BIND:-127.0.0.1}:9094:9094"]  # it asks for no login
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server localhost:9092
      interval: 15s
      start_period: 60s

  redis:  # no volume: it may be wiped at any moment
    image: redis:7.4
    restart: unless-stopped
    command: [redis-server, --databases, "64", --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: redis-cli ping | grep PONG
      interval: 5s

  mysql:
    image: mysql:8.4
    restart: unless-stopped
    command: [--innodb-buffer-pool-size=1G, --binlog-expire-logs-seconds=86400]
    environment:
      MYSQL_DATABASE: mileage
      MYSQL_USER: mileage
      MYSQL_PASSWORD: ${MYSQL_PASSWORD}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_ONETIME_PASSWORD: "yes"
    volumes: ["mysql:/var/lib/mysql"]
    healthcheck:
      test: mysqladmin ping --host 127.0.0.1
      interval: 5s
      start_period: 120s

  # These three ask for no login, so no port of theirs is published.
  nats:
    image: nats:2.11
    restart: unless-stopped
    command: [--jetstream, --store_dir, /data]
    volumes: ["nats:/data"]
    profiles: [nats]

  questdb:
    image: questdb/questdb:9.3.4
    restart: unless-stopped
    environment:
      QDB_TELEMETRY_ENABLED: "false"
    volumes: ["questdb:/var/lib/questdb"]
    profiles: [history]

  opensearch:
    image: opensearchproject/opensearch:3.5.0
    restart: unless-stopped
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
    volumes: ["opensearch:/usr/share/opensearch/data"]
    profiles: [search]

volumes:
  nats:
  questdb:
  opensearch:
  kafka:
  mysql:
