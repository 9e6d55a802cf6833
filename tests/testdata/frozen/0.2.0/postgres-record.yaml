apiVersion: v1
data:
  birth: postgres with database app and owner app
  orders.json: |-
    {
     "data": "postgres-16",
     "storageBytes": 1073741824,
     "parameters": {
      "wal_level": "logical"
     },
     "requireTLS": true,
     "declarations": {
      "revision": "49eaee579b",
      "users": [
       {
        "name": "reader",
        "access": {
         "app": "ReadOnly"
        }
       }
      ],
      "databases": [
       {
        "name": "app",
        "owner": "app"
       }
      ],
      "pooler": true
     }
    }
  record.json: |-
    {
     "format": 1,
     "epoch": 6,
     "primary": "orders-1",
     "lineage": [
      {
       "epoch": 1,
       "start": 0
      },
      {
       "epoch": 2,
       "start": 69268032
      },
      {
       "epoch": 3,
       "start": 100827688
      },
      {
       "epoch": 4,
       "start": 102934480
      },
      {
       "epoch": 5,
       "start": 134488168
      },
      {
       "epoch": 6,
       "start": 136220744
      }
     ],
     "established": true,
     "initialized": true,
     "born": true,
     "members": [
      "orders-0",
      "orders-1",
      "orders-2"
     ],
     "sync": {
      "voters": [
       "orders-0",
       "orders-1",
       "orders-2"
      ],
      "w": 1
     },
     "revision": 1,
     "confirmed": 1,
     "quorum": {
      "voters": [
       "orders-0",
       "orders-1",
       "orders-2"
      ],
      "w": 1
     },
     "promote": "orders-0@7796"
    }
  rollout.json: |-
    {
     "settings": {
      "engine": "postgres",
      "version": "16",
      "parameters": {
       "wal_level": "logical"
      }
     }
    }
kind: ConfigMap
metadata:
  annotations:
    holdfast.dev/owner: orders
  labels:
    app.kubernetes.io/managed-by: holdfast
    holdfast.dev/kind: Database
    holdfast.dev/name: orders
  name: orders-record
  namespace: e2e-2sn96
