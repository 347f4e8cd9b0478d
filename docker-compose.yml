# PostgreSQL, the API and job workers. See docs/deploying.md.
#
# The database has no network and so needs no password: the others reach it by a socket in a shared volume.

x-whytree: &whytree
  build: .
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges"]
  init: true
  restart: unless-stopped
  # Requests under way get 10 seconds to finish.
  stop_grace_period: 20s
  volumes:
    - socket:/run/postgresql
  depends_on:
    database:
      condition: service_healthy

# Whoever reaches a Dask scheduler can run code on its workers, so their network has no way in or out.
x-dask: &dask
  <<: *whytree
  profiles: [dask]
  build:
    context: .
    args:
      EXTRAS: dask
  networks:
    dask: {}
  environment:
    # It samples a hundred times a second, for a dashboard that is off.
    DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED: "False"
  healthcheck:
    disable: true

x-settings: &settings
  WHYTREE_DATABASE_URL: postgresql://whytree@/whytree?host=/run/postgresql

services:
  database:
    image: ${POSTGRES_IMAGE:-postgres:17}
    # Log files that are kept for reuse would go on holding erased rows.
    command: [postgres, -c, wal_recycle=off]
    network_mode: none
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      POSTGRES_USER: whytree
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/run/postgresql
    healthcheck:
      # By TCP, because the temporary server of a first start already answers on the socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "whytree"]
      interval: 2s
      retries: 60

  web:
    <<: *whytree
    environment:
      <<: *settings
      WHYTREE_JOB_WORKERS: "0"
      WHYTREE_ADMIN_KEY: ${WHYTREE_ADMIN_KEY:-}
    ports:
      - "127.0.0.1:${WHYTREE_PORT:-8000}:8000"

  worker:
    <<: *whytree
    command: [worker]
    network_mode: none
    environment: *settings
    healthcheck:
      disable: true

  worker-on-dask:
    <<: *dask
    command: [worker]
    environment:
      <<: *settings
      WHYTREE_DASK_SCHEDULER: tcp://dask-scheduler:8786

  dask-scheduler:
    <<: *dask
    entrypoint: [dask, scheduler, --no-dashboard]
    volumes: []
    depends_on: {}

  dask-worker:
    <<: *dask
    entrypoint: [dask, worker, "tcp://dask-scheduler:8786", --nthreads=1, --no-dashboard]
    volumes: []
    depends_on: {}

networks:
  dask:
    internal: true

volumes:
  database:
  socket:
