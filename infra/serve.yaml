# serve deploy infra/serve.yaml
#
# Every node needs Slatewise installed, SLATEWISE_DATABASE_URL (PostgreSQL) and SLATEWISE_STORAGE (s3://...).
# These make requests cheaper, if they are set where Ray starts on each node:
#   RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH=serve_apps.edge.middleware
#   RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD=0 RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP=0 RAY_SERVE_FREEZE_GC_ON_STARTUP=1
proxy_location: EveryNode
http_options:
  host: 0.0.0.0 # For a load balancer that ends TLS. Let nothing else reach this port.
  port: 8000
logging_config:
  enable_access_log: false
applications:
  - name: slatewise
    route_prefix: /
    import_path: serve_apps.app:build
    args: # Any setting.
      min_replicas: 1
      max_replicas: 8
    deployments: # A replica runs as many threads as it has CPUs. On a GPU, add num_gpus to the first three.
      - name: embedding
        ray_actor_options: {num_cpus: 2}
      - name: feedback
        ray_actor_options: {num_cpus: 2}
      - name: diagnosis
        ray_actor_options: {num_cpus: 2}
      - name: reader
        ray_actor_options: {num_cpus: 2}
      - name: gateway
        ray_actor_options: {num_cpus: 1}
