# An FE, three BEs, and one run of the demo. Afterwards: mysql -h127.0.0.1 -P9030 -uroot demo
name: colo

x-colo: &colo
  build: .
  init: true
  environment:
    COLO_PASSWORD: ${COLO_PASSWORD:-}
    COLO_CLUSTER_TOKEN: ${COLO_CLUSTER_TOKEN:-}

x-healthcheck: &healthcheck
  test:
    - CMD
    - node
    - -e
    - "fetch('http://127.0.0.1:8030/api/health').then((reply) => process.exit(Number(!reply.ok)), () => process.exit(1))"
  interval: 5s
  timeout: 5s
  retries: 12

# --insecure: the nodes listen on the compose network, and only the FE's two ports are published, on loopback.
x-backend: &backend
  <<: *colo
  command: be --fe fe:9020 --data-dir /data --host 0.0.0.0 --rpc-port 9060 --http-port 8030 --insecure
  healthcheck: *healthcheck
  depends_on: [fe]

services:
  fe:
    <<: *colo
    # The host cannot reach the backends, so the FE passes loads on instead of redirecting them.
    command: fe --data-dir /data --host 0.0.0.0 --insecure --config colo_stream_load_redirect=false
    healthcheck: *healthcheck
    ports: ["127.0.0.1:9030:9030", "127.0.0.1:8030:8030"]
    volumes: [fe:/data]

  be1:
    <<: *backend
    volumes: [be1:/data]

  be2:
    <<: *backend
    volumes: [be2:/data]

  be3:
    <<: *backend
    volumes: [be3:/data]

  demo:
    <<: *colo
    command: demo --host fe
    depends_on:
      fe: { condition: service_healthy }
      be1: { condition: service_healthy }
      be2: { condition: service_healthy }
      be3: { condition: service_healthy }

volumes:
  fe:
  be1:
  be2:
  be3:
