apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: streamer-scorer
spec:
  scaleTargetRef:
    name: streamer-scorer
  minReplicaCount: 2  # never 0: a missing role raises StreamerDown
  maxReplicaCount: 64  # KEDA also stops at the number of partitions
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: replaced
        topic: replaced
        consumerGroup: replaced
        # For each scorer. Offsets are committed once a second, so some lag is normal.
        lagThreshold: "100000"
        offsetResetPolicy: earliest
