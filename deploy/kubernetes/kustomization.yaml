# What a campaign changes is here. The Secrets `nats` and `clickhouse` are yours to create: see deploy/README.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: statewalk

resources:
  - ../config
  - namespace.yaml
  - network.yaml
  - nats.yaml
  - clickhouse.yaml
  - scheduler.yaml
  - analyzer.yaml
  - archiver.yaml
  - executor.yaml
  - submit.yaml

# Set newName and newTag to where you have pushed them.
images:
  - name: statewalk
    newTag: local
  - name: statewalk-target
    newTag: local

configMapGenerator:
  - name: statewalk
    literals:
      - STATEWALK_CAMPAIGN=demo
      - STATEWALK_NATS=nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222
      - STATEWALK_NATS_USER=statewalk
      - STATEWALK_NATS_PASSWORD_FILE=/run/secrets/nats/password
      - STATEWALK_LISTEN=0.0.0.0:9464

patches:
  # The server's flags and its command, for the executors and submit alike.
  - target:
      labelSelector: statewalk/sandbox=true
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args
        value: [--, ./server]
