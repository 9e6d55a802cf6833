apiVersion: v1
data:
  birth: mysql with database app and owner app
  orders.json: |-
    {
     "data": "mysql",
     "storageBytes": 1073741824,
     "requireTLS": true,
     "declarations": {
      "revision": "d038084f4d",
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
      ]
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
       "start": 5354
      },
      {
       "epoch": 3,
       "start": 6451
      },
      {
       "epoch": 4,
       "start": 13751
      },
      {
       "epoch": 5,
       "start": 14561
      },
      {
       "epoch": 6,
       "start": 22093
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
     "promote": "orders-0@7879"
    }
  rollout.json: |-
    {
     "settings": {
      "engine": "mysql",
      "version": "8.4"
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
  namespace: e2e-zpb56
