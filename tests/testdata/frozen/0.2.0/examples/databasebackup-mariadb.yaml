# Every database of the MariaDB "shop" of mariadb-operator, whose Secret holds only root's password.
# The engine is mysql: Holdfast sees that the server is MariaDB, and takes MariaDB's image.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: shop
spec:
  connection:
    engine: mysql
    secretName: shop-root
    host: shop
    username: root
  schedule: "0 2 * * *"
