# Any moment of the last week can be restored. The first recipient is yours, and its private key stays outside the
# cluster. The private key of the second is in the Secret orders-proof, so that each run can replay the archive.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders
spec:
  clusterRef: orders-db
  schedule: "0 2 * * *"
  retention: 7
  pointInTime:
    window: 168h
  destination:
    url: s3://backups/production
    secretName: backups-s3
  encryption:
    recipients:
      - age1q0lx4y2pade7zf9c0kudj8hs3h4yreyqwn3tlefg7wudxep9xq0q0kzqp3
      - age17d5t9xjldx5ah35fzx95tzmc9kkqrv3a9ksdk3r45rqznku2uq5q40r7zj
  verify:
    identitySecretName: orders-proof
