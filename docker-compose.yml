# Put any other PENTE_* setting in a file called .env beside this one.
name: pente

x-pente: &pente
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs:
    - /tmp
  volumes:
    - rows:/var/lib/pente/rows
  env_file:
    - path: .env
      required: false
  environment:
    PENTE_REDIS_URL: redis://redis:6379/0
    PENTE_STORAGE_URL: ${PENTE_STORAGE_URL:-/var/lib/pente/rows}
    PENTE_ALLOW_NO_KEYS: "true"  # the port is published on loopback alone
    PENTE_ALLOWED_HOSTS: ${PENTE_ALLOWED_HOSTS:-api}
    PENTE_API_KEYS: ${PENTE_API_KEYS:-}
    PENTE_REPLACED_KEYS: ${PENTE_REPLACED_KEYS:-}
    PENTE_WEBHOOK_HOSTS: ${PENTE_WEBHOOK_HOSTS:-}
    PENTE_WEBHOOK_SECRET: ${PENTE_WEBHOOK_SECRET:-}
    PENTE_RESULT_TTL: ${PENTE_RESULT_TTL:-}
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:8
    command: [
      "redis-server",
      "--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction",
      "--save", "", "--rdbcompression", "no", "--auto-aof-rewrite-min-size", "1gb",
      "--protected-mode", "no",  # only this project's containers can reach it
    ]
    volumes:
      - jobs:/data
    restart: unless-stopped
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 2m

  api:
    <<: *pente
    command: ["pente", "api", "--host", "0.0.0.0", "--port", "8000"]
    ports:
      - "127.0.0.1:${PENTE_PORT:-8000}:8000"
    healthcheck:
      test: ["CMD", "python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
      interval: 5s
      start_period: 30s

  worker:
    <<: *pente
    command: ["pente", "worker"]
    healthcheck:
      test: ["CMD", "python", "-m", "worker.health"]
      interval: 5s
      start_period: 2m

volumes:
  jobs:
  rows:
