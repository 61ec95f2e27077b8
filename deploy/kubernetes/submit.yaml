# Starts the campaign. Delete the Job and apply again to resume it.
apiVersion: batch/v1
kind: Job
metadata:
  name: submit
  labels: {statewalk/sandbox: "true"}
spec:
  # It fails until NATS is up.
  backoffLimit: 10
  template:
    metadata:
      labels: {app.kubernetes.io/name: submit}
    spec:
      restartPolicy: OnFailure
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
        - name: submit
          image: statewalk-target
          # kustomization.yaml adds the server's command.
          command: [statewalk, submit, -i, seeds, -x, dictionary]
          envFrom:
            - configMapRef: {name: statewalk}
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
