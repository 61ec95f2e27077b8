# Each runs one copy of the server, on one processor.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
  labels: {statewalk/sandbox: "true"}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: executor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: executor}
    spec:
      # An unmasked /proc is allowed only in a user namespace.
      hostUsers: false
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: executor
          image: statewalk-target
          # kustomization.yaml adds the server's command.
          command: [statewalk, executor]
          envFrom:
            - configMapRef: {name: statewalk}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            # The kernel mounts no new /proc while parts of the old one are masked.
            procMount: Unmasked
            # The default forbids new namespaces. Prefer Localhost, once the nodes have deploy/seccomp.json.
            seccompProfile: {type: Unconfined}
            # The default forbids mounts, even in the sandbox's own namespace.
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: nats, mountPath: /run/secrets/nats, readOnly: true}
      volumes:
        - name: nats
          secret:
            secretName: nats
            defaultMode: 0440
            items:
              - {key: password, path: password}
