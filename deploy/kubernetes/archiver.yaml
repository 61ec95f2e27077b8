# The only stage that can reach ClickHouse.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: archiver
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: archiver}
  template:
    metadata:
      labels: {app.kubernetes.io/name: archiver}
    spec:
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
        - name: archiver
          image: statewalk
          command: [statewalk, archiver]
          envFrom:
            - configMapRef: {name: statewalk}
          env:
            - name: CLICKHOUSE_PASSWORD
              valueFrom:
                secretKeyRef: {name: clickhouse, key: password}
            - name: STATEWALK_CLICKHOUSE
              value: clickhouse://statewalk:$(CLICKHOUSE_PASSWORD)@clickhouse:9000/statewalk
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
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: nats, mountPath: /run/secrets/nats, readOnly: true}
      volumes:
        - name: nats
          secret:
            secretName: nats
            defaultMode: 0440
            items:
              - {key: password, path: password}
