set -eu
if [ "$(id -u)" = 0 ]; then
    install --directory --owner postgres --mode 700 "$PGDATA"
    install --directory --owner postgres --mode 3775 /run/postgresql
    exec setpriv --reuid postgres --regid postgres --init-groups sh "$0" "$@"
fi
if [ ! -f "$PGDATA/PG_VERSION" ]; then
    initdb --username "$POSTGRES_USER" --auth "$POSTGRES_HOST_AUTH_METHOD"
    echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
fi
exec "$@"
