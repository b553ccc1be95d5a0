# One server with SQLite:
#   FLEETLOC_HOSTS=loc.example.com docker compose -f deploy/compose/node.yaml up -d
name: fleetloc

services:
  server:
    build: ../..
    image: fleetloc
    environment:
      FLEETLOC_HOSTS: ${FLEETLOC_HOSTS:-localhost}
      FLEETLOC_SERVER_METRICS: 0.0.0.0:9464
    ports:
      - "50051:50051"
      - "127.0.0.1:9464:9464"
    volumes:
      - state:/var/lib/fleetloc
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

volumes:
  state:
