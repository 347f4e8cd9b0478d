# The API listens on the host's loopback instead of publishing a port.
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
  dask-scheduler:
    image: ${WHYTREE_IMAGE}-dask
    networks:
      dask: {ipv4_address: 10.89.86.200}
  # podman's CNI resolves no names on an internal network, so the scheduler has a fixed address.
  dask-worker: &on-dask
    image: ${WHYTREE_IMAGE}-dask
    extra_hosts: ["dask-scheduler:10.89.86.200"]
  worker-on-dask: *on-dask

networks:
  dask:
    ipam:
      config: [{subnet: 10.89.86.0/24}]
