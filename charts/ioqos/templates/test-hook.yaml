{{- include "ioqos.applyDefaults" . }}
{{- /* `helm test` runs doctor for the whole cluster, with the read-only role. */}}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
{{- $support := dict "annotations" (merge (dict "helm.sh/hook-weight" "-1") $hook) }}
apiVersion: v1
kind: ServiceAccount
{{ include "ioqos.metadata" (list . "ioqos-doctor" "doctor" $support) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "ioqos.clusterMetadata" (list . "ioqos-doctor" "doctor" $support) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ioqos-viewer}
subjects:
  - {{ include "ioqos.subject" (list . "ioqos-doctor") }}
---
{{- $account := "/var/run/secrets/kubernetes.io/serviceaccount" }}
{{- $kubeconfig := dict "apiVersion" "v1" "kind" "Config" "current-context" "here"
  "clusters" (list (dict "name" "here" "cluster" (dict "server" .Values.hooks.apiServer "certificate-authority" (print $account "/ca.crt"))))
  "users" (list (dict "name" "here" "user" (dict "tokenFile" (print $account "/token"))))
  "contexts" (list (dict "name" "here" "context" (dict "cluster" "here" "user" "here"))) }}
{{- $annotations := merge (dict "test.ioqos/kubeconfig" (toJson $kubeconfig) "helm.sh/hook-output-log-policy" "hook-failed,hook-succeeded") $hook .Values.podAnnotations }}
apiVersion: v1
kind: Pod
{{ include "ioqos.metadata" (list . "ioqos-doctor" "doctor" (dict "labels" .Values.podLabels "annotations" $annotations)) }}
spec:
  serviceAccountName: ioqos-doctor
  restartPolicy: Never
  {{- include "ioqos.podSpec" (list . .Values.hooks) | nindent 2 }}
  containers:
    - name: doctor
      {{- include "ioqos.image" . | nindent 6 }}
      command: [kubectl-ioqos, doctor, --wait=90s, --kubeconfig=/etc/ioqos-doctor/kubeconfig]
      resources:
        {{- toYaml .Values.hooks.resources | nindent 8 }}
      {{- include "ioqos.restricted" . | nindent 6 }}
      volumeMounts:
        - {name: kubeconfig, mountPath: /etc/ioqos-doctor, readOnly: true}
  volumes:
    - name: kubeconfig
      downwardAPI:
        items:
          - {path: kubeconfig, fieldRef: {fieldPath: "metadata.annotations['test.ioqos/kubeconfig']"}}
