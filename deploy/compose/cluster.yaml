# Three replicas on one Redis, behind HAProxy:
#   FLEETLOC_HOSTS=loc.example.com REDIS_PASSWORD=$(openssl rand -hex 16) \
#     docker compose -f deploy/compose/cluster.yaml up -d
name: fleetloc-cluster

x-replica: &replica
  image: fleetloc
  pull_policy: never
  environment:
    FLEETLOC_SERVER_REDIS: redis://:${REDIS_PASSWORD:?set a password}@redis
    FLEETLOC_SERVER_METRICS: 0.0.0.0:9464
  volumes:
    - credentials:/var/lib/fleetloc:ro
  depends_on:
    credentials: {condition: service_completed_successfully}
    redis: {condition: service_started}
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped

services:
  # Makes the certificate and the first token, once. Run it again to add and revoke tokens.
  credentials:
    build: ../..
    image: fleetloc
    command: [credentials, list, /var/lib/fleetloc/credentials]
    environment:
      FLEETLOC_HOSTS: ${FLEETLOC_HOSTS:-localhost}
    volumes:
      - credentials:/var/lib/fleetloc
    healthcheck: {disable: true}

  replica-0: *replica
  replica-1: *replica
  replica-2: *replica

  redis:
    image: redis:7
    command: [--appendonly, "yes", --appendfsync, always, --requirepass, "${REDIS_PASSWORD}"]
    volumes:
      - redis:/data
    restart: unless-stopped

  proxy:
    image: haproxy:2.6
    # The owner of the certificate's key.
    user: "10001:10001"
    environment:
      PROXY_LISTEN: ":50051"
      PROXY_CREDENTIALS: /var/lib/fleetloc/credentials
      PROXY_FOLLOW_DNS: "1"
      REPLICA_0: replica-0:50051
      REPLICA_1: replica-1:50051
      REPLICA_2: replica-2:50051
    ports:
      - "50051:50051"
    ulimits:
      nofile: 32768
    volumes:
      - ../haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
      - credentials:/var/lib/fleetloc:ro
    depends_on:
      credentials: {condition: service_completed_successfully}
    cap_drop: [ALL]
    restart: unless-stopped

volumes:
  credentials:
  redis:
