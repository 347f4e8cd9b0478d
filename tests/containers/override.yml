# The stack without a bridge network: the API listens on the host's loopback instead of publishing a port.
services:
  web:
    image: ${WHYTREE_IMAGE}
    network_mode: host
    ports: !reset []
    environment:
      WHYTREE_HOST: 127.0.0.1
      WHYTREE_PORT: ${WHYTREE_PORT}
  worker:
    image: ${WHYTREE_IMAGE}
    # podman-compose stops and removes only as many replicas as the file names.
    scale: 3
