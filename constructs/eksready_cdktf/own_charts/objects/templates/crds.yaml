{{- /* The files of another chart's crds folder. They outlast the release, since deleting one deletes its objects. */}}
{{- range .Values.crds }}
{{- range regexSplit "(?m)^---\\s*$" . -1 }}
{{- $crd := fromYaml . }}
{{- if eq (toString $crd.kind) "CustomResourceDefinition" }}
{{- $annotations := merge (dict "helm.sh/resource-policy" "keep") ($crd.metadata.annotations | default dict) }}
{{- $_ := set $crd.metadata "annotations" $annotations }}
---
{{ toJson (omit $crd "status") }}
{{- end }}
{{- end }}
{{- end }}
