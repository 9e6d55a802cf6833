apiVersion: v1
kind: Secret
metadata:
  name: backups-s3
stringData:
  # Flux fills these in; see clusters/production/blog.yaml.
  AWS_ACCESS_KEY_ID: ${BUCKET_KEY_ID}
  AWS_SECRET_ACCESS_KEY: ${BUCKET_KEY}
