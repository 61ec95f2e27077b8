# Gives Kubernetes the files that Compose and local.sh use.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: nats
    files: [nats.conf, nats-cluster.conf]
  - name: clickhouse
    files: [clickhouse.xml, clickhouse-users.xml]
