# Scales the scorers on their group's lag, with KEDA.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - scorers.yaml

# Or every apply would undo the autoscaler's choice.
patches:
  - target: {kind: Deployment, name: streamer-scorer}
    patch: '[{"op": "remove", "path": "/spec/replicas"}]'

# The brokers, the topic and the group come from settings.env.
replacements:
  - source:
      {kind: ConfigMap, name: streamer, fieldPath: data.STREAMER_INPUT, options: {delimiter: /, index: 2}}
    targets:
      - {select: {kind: ScaledObject}, fieldPaths: [spec.triggers.0.metadata.bootstrapServers]}
  - source:
      {kind: ConfigMap, name: streamer, fieldPath: data.STREAMER_INPUT, options: {delimiter: /, index: 3}}
    targets:
      - {select: {kind: ScaledObject}, fieldPaths: [spec.triggers.0.metadata.topic]}
  - source: {kind: ConfigMap, name: streamer, fieldPath: data.STREAMER_KAFKA_GROUP}
    targets:
      - {select: {kind: ScaledObject}, fieldPaths: [spec.triggers.0.metadata.consumerGroup]}
